# shellcheck shell=bash
# Sourced by the scripts that write into a machine's folder of results/.

# slug makes a folder's name of its input.
slug() { LC_ALL=C tr '[:upper:]' '[:lower:]' | LC_ALL=C sed -E 's/\((r|tm)\)//g; s/[^a-z0-9]+/-/g; s/^-//; s/-$//'; }

# machine_of FILE prints the name of the folder for the machine that wrote a results file.
machine_of() {
	sed -E 's/.*"machine":\{"os":"([^"]*)","arch":"([^"]*)".*"cpu":"([^"]*)","cores":([0-9]+).*/\1 \2 \3 \4 cores/' "$1" | slug
}
