//go:build !go1.27 && !goexperiment.goroutineleakprofile

package engine

// leakProfile says whether the runtime has the goroutineleak profile.
const leakProfile = false
