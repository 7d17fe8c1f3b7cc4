package calendar_test

import (
	"fmt"
	"log"
	"time"

	"github.com/punctual/punctual/engine/calendar"
)

// New York has no 02:30 on 8 March 2026, so that day's run is at the gap's end.
func Example() {
	nightly, err := calendar.Parse("CRON_TZ=America/New_York 30 2 * * *", nil)
	if err != nil {
		log.Fatal(err)
	}
	at := time.Date(2026, time.March, 7, 0, 0, 0, 0, time.UTC)
	for range 3 {
		at = nightly.Next(at)
		fmt.Println(at.Format("Jan 2 15:04 MST"))
	}
	// Output:
	// Mar 7 02:30 EST
	// Mar 8 03:00 EDT
	// Mar 9 02:30 EDT
}
