//go:build !portable

package sys

import (
	"errors"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestMaskHoldsExactlyItsCPU(t *testing.T) {
	for _, cpu := range []int{0, 31, 32, 63, 64, 1023, 1024, 1025, 8191} {
		if mask := maskOf(cpu); mask.Count() != 1 || !mask.IsSet(cpu) {
			t.Errorf("the mask of CPU %d has %d CPUs; that one: %v", cpu, mask.Count(), mask.IsSet(cpu))
		}
	}
}

func TestPinBindsOnlyItsThreadAndOnlyToACPUThatExists(t *testing.T) {
	allowed := AllowedCPUs()
	last := allowed[len(allowed)-1]
	done := make(chan struct{})
	OnOwnThread(func() {
		defer close(done)
		if onMainThread() {
			t.Error("OnOwnThread took the main thread")
		}
		if err := Pin(last); err != nil {
			t.Error(err)
		}
		// A mask that wrapped around would name the first CPU.
		if err := Pin(mostCPUs/2 + allowed[0]); !errors.Is(err, unix.EINVAL) {
			t.Errorf("Pin to a CPU that does not exist: %v", err)
		}
		mask := unix.NewCPUSet(mostCPUs)
		if err := unix.SchedGetaffinityDynamic(0, mask); err != nil || mask.Count() != 1 || !mask.IsSet(last) {
			t.Errorf("the thread may use %d CPUs; CPU %d: %v; error: %v", mask.Count(), last, mask.IsSet(last), err)
		}
		if got := AllowedCPUs(); !slices.Equal(got, allowed) {
			t.Errorf("AllowedCPUs on a pinned thread = %v, want %v", got, allowed)
		}
	})
	<-done
}
