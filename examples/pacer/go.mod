module github.com/punctual/punctual/examples/pacer

go 1.26.0

require (
	github.com/punctual/punctual v0.0.0-00010101000000-000000000000
	golang.org/x/time v0.15.0
)

require golang.org/x/sys v0.50.0 // indirect

replace github.com/punctual/punctual => ../..
