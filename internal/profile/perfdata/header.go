package perfdata

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"time"
)

// Magic begins a perf.data file, and SwappedMagic one from a big-endian machine.
const (
	Magic        = "PERFILE2"
	SwappedMagic = "2ELIFREP"
)

// StartSize is how many bytes [NeedsFile] needs.
const StartSize = pipeHeaderSize

var order = binary.LittleEndian

// A section is struct perf_file_section.
type section struct{ Offset, Size uint64 }

// fileHeader is struct perf_file_header. In pipe mode only its first two fields are there.
type fileHeader struct {
	Magic                   [8]byte
	Size, AttrSize          uint64
	Attrs, Data, EventTypes section
	Features                [4]uint64
}

const (
	pipeHeaderSize = 16
	maxSection     = 64 << 20 // the largest section that is read into memory

	featureBuildID   = 2
	featureEventDesc = 12
	featureDirFormat = 24
	featureClockData = 29
)

var (
	errCutShort  = errors.New("the perf.data file is cut short before its first record: record it again")
	errBadHeader = errors.New("its header is damaged: record it again")
)

func (s section) read(file io.ReaderAt) ([]byte, error) {
	if s.Size > maxSection || s.Offset > 1<<62 {
		return nil, errBadHeader
	}
	// The buffer grows as data arrives, so that a false size costs no memory.
	data, err := io.ReadAll(io.NewSectionReader(file, int64(s.Offset), int64(s.Size)))
	if err == nil && uint64(len(data)) < s.Size {
		err = errCutShort
	}
	return data, err
}

// readHeader reads everything in a file except its records, and returns the section that holds the records. A size
// of 0 means that they run to the end of the file.
func (r *reader) readHeader(file io.ReaderAt) (section, error) {
	var h fileHeader
	if binary.Read(io.NewSectionReader(file, 0, int64(binary.Size(h))), order, &h) != nil {
		return section{}, errCutShort
	}
	attrs, err := h.Attrs.read(file)
	if err != nil {
		return section{}, err
	}
	const idsSize = 16
	if h.AttrSize < shortestAttr+idsSize || h.AttrSize > h.Attrs.Size || h.Attrs.Size/h.AttrSize > maxEvents || h.Data.Offset|h.Data.Size > 1<<61 {
		return section{}, errBadHeader
	}
	for ; uint64(len(attrs)) >= h.AttrSize; attrs = attrs[h.AttrSize:] {
		attr, where := attrs[:h.AttrSize-idsSize], attrs[h.AttrSize-idsSize:]
		ids, err := section{order.Uint64(where), order.Uint64(where[8:])}.read(file)
		if err == nil {
			err = r.events.add(attr, ids)
		}
		if err != nil {
			return section{}, err
		}
	}
	r.hasThreads = h.Features[0]&(1<<featureDirFormat) != 0
	if h.Data.Size == 0 {
		r.options.Warn(errors.New("perf did not finish the file, so it has no build ids: reading the records that are there"))
	} else {
		r.readFeatures(file, &h)
	}
	return h.Data, nil
}

// readFeatures reads the optional sections after the records, which a truncated file lacks.
func (r *reader) readFeatures(file io.ReaderAt, h *fileHeader) {
	feature := func(bit int) []byte {
		index := uint64(bits.OnesCount64(h.Features[0] & (1<<bit - 1)))
		where, err := section{h.Data.Offset + h.Data.Size + 16*index, 16}.read(file)
		if err != nil || h.Features[0]&(1<<bit) == 0 {
			return nil
		}
		data, _ := section{order.Uint64(where), order.Uint64(where[8:])}.read(file)
		return data
	}
	for ids := feature(featureBuildID); len(ids) >= headerSize; {
		h := headerOf(ids)
		if h.size < headerSize || h.size > len(ids) {
			break
		}
		r.processes.noteBuildID(h.misc, ids[headerSize:h.size])
		ids = ids[h.size:]
	}
	r.events.noteNames(feature(featureEventDesc))
	r.processes.noteClock(feature(featureClockData))
}

// noteBuildID parses the body of a struct perf_record_header_build_id.
func (ps *processes) noteBuildID(misc uint16, body []byte) {
	const idAt, sizeAt, pathAt, hasSize = 4, 24, 28, 1 << 15
	if len(body) < pathAt || len(ps.buildIDs) >= maxFiles {
		return
	}
	id := body[idAt:sizeAt]
	if misc&hasSize != 0 {
		id = id[:min(len(id), int(body[sizeAt]))]
	}
	path, _, _ := bytes.Cut(body[pathAt:], []byte{0})
	ps.buildIDs[string(path)] = hex.EncodeToString(id)
}

// noteClock parses the feature that relates the samples' clock to the date, which `perf record -k` writes.
func (ps *processes) noteClock(data []byte) {
	if len(data) >= 24 {
		ps.epoch = time.Unix(0, int64(order.Uint64(data[8:])-order.Uint64(data[16:])))
	}
}

func checkMagic(start []byte) error {
	switch {
	case bytes.HasPrefix(start, []byte(SwappedMagic)):
		return fmt.Errorf("it is from a big-endian machine, and phased reads only little-endian perf.data")
	case len(start) < pipeHeaderSize:
		return errCutShort
	case !bytes.HasPrefix(start, []byte(Magic)):
		return errors.New("it does not begin as a perf.data file does")
	}
	return nil
}
