package inspect

import (
	"compress/gzip"
	"encoding/binary"
	"io"
	"time"

	"github.com/punctual/punctual/engine"
)

// WriteProfile writes the pending timers of e, or of [engine.Default] if e is
// nil, as a profile that go tool pprof reads without the program's binary. Each
// group is a sample whose value is its count, and whose stack is its function
// under a frame that names its kind, such as "[callback]". It takes O(n) in the
// pending timers, and fails only if w does.
func WriteProfile(w io.Writer, e *engine.Engine) error {
	zip := gzip.NewWriter(w)
	if _, err := zip.Write(encodeProfile(pendingGroups(orDefault(e)), time.Now())); err != nil {
		return err
	}
	return zip.Close()
}

// The field numbers of profile.proto in github.com/google/pprof. The format is
// written here so that the library needs no other module. pprof's text formats
// would not serve: they hold only addresses, which mean nothing without the binary.
const (
	profileSampleType, profileSample, profileMapping, profileLocation = 1, 2, 3, 4
	profileFunction, profileString, profileTime                       = 5, 6, 9

	valueType, valueUnit                                             = 1, 2
	sampleLocation, sampleValue                                      = 1, 2
	mappingID, mappingHasFunctions, mappingHasFiles, mappingHasLines = 1, 7, 8, 9
	locationID, locationMapping, locationLine                        = 1, 2, 4
	lineFunction, lineNumber                                         = 1, 2
	functionID, functionName, functionFile                           = 1, 2, 4
)

func encodeProfile(groups []group, now time.Time) []byte {
	p := profile{sites: map[site]uint64{}}
	p.addString("") // the format requires this one first
	p.nest(profileSampleType, message{}.with(valueType, p.addString("timers")).with(valueUnit, p.addString("count")))
	// This mapping tells pprof that there are no addresses to look up.
	p.nest(profileMapping, message{}.with(mappingID, 1).with(mappingHasFunctions, 1).with(mappingHasFiles, 1).with(mappingHasLines, 1))
	for _, g := range groups {
		var sample message
		if g.Function != "" {
			sample = sample.with(sampleLocation, p.locate(g.site))
		}
		sample = sample.with(sampleLocation, p.locate(site{Function: "[" + g.Kind + "]"}))
		p.nest(profileSample, sample.with(sampleValue, uint64(g.Count)))
	}
	return p.encoded.with(profileTime, uint64(now.UnixNano()))
}

// A profile is one that is being encoded.
type profile struct {
	encoded message
	strings uint64          // how many it has
	sites   map[site]uint64 // the ID of each site's location, which is its function's too
}

func (p *profile) nest(field uint64, m message) { p.encoded = p.encoded.withBytes(field, m) }

// addString adds s to the table of strings, and returns its index.
func (p *profile) addString(s string) uint64 {
	p.nest(profileString, message(s))
	p.strings++
	return p.strings - 1
}

// locate returns the ID of s, and adds s to the profile if it is new.
func (p *profile) locate(s site) uint64 {
	id, ok := p.sites[s]
	if !ok {
		id = uint64(len(p.sites) + 1)
		p.sites[s] = id
		p.nest(profileFunction, message{}.with(functionID, id).with(functionName, p.addString(s.Function)).with(functionFile, p.addString(s.File)))
		line := message{}.with(lineFunction, id).with(lineNumber, uint64(s.Line))
		p.nest(profileLocation, message{}.with(locationID, id).with(locationMapping, 1).withBytes(locationLine, line))
	}
	return id
}

// A message is an encoded protocol buffer. Each field starts with its number
// and, in the low three bits, how it is encoded.
type message []byte

func (m message) with(field, value uint64) message {
	const varint = 0
	return binary.AppendUvarint(binary.AppendUvarint(m, field<<3|varint), value)
}

func (m message) withBytes(field uint64, value []byte) message {
	const lengthPrefixed = 2
	return append(binary.AppendUvarint(binary.AppendUvarint(m, field<<3|lengthPrefixed), uint64(len(value))), value...)
}
