package quantity

import "testing"

func TestFormat(t *testing.T) {
	for _, c := range [][2]string{
		{Nanos(0), "0 ns"}, {Nanos(53_040), "53.0 µs"}, {Nanos(999_600), "1.00 ms"}, {Nanos(3.6e12), "3,600 s"},
		{Bytes(57.2), "57.2 B"}, {Bytes(20.1e6), "20.1 MB"}, {Rate(1e5), "100,000/s"}, {Digits(0.0123), "0.012"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
