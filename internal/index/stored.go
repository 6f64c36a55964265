package index

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/pack"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
)

// The stored form is a mark, a checksum of the rest, and four parts: the header, the map of subjects, the rows, and the
// records, each after its digest. The header, each row and each record are JSON, so fields may be added.
const formatMark = "dibs index 2\n"

// encode derives the entry's row and record from its owner. It shares the record of another entry, if that is not nil and
// has the same contents.
func (e *Entry) encode(other *Entry) {
	contents := e.Owner.Contents()
	e.Kinds, e.Definitions, e.Shared = nil, nil, len(seq.Filter(contents.Objects, mayBeShared))
	for _, object := range contents.Objects {
		e.noteKind(&object)
		if object.Defines != nil {
			e.Definitions = append(e.Definitions, *object.Defines)
		}
	}
	// These hold only what came from JSON, and plain data.
	if other != nil && reflect.DeepEqual(contents, other.Owner.Contents()) {
		e.record, e.Record = other.record, other.Record
	} else {
		e.record, _ = model.Encode(contents)
		e.Record = cache.Key(e.record)
	}
	e.row, _ = model.Encode(e)
}

func (e *Entry) noteKind(object *model.Object) {
	id := object.ID
	isOpen := (id.Namespace == "" || id.Namespace == model.UnknownNamespace) && !manifest.ClusterScoped(id.Group, id.Kind)
	if !isOpen && !isDefinable(id.Group) {
		return
	}
	use := kindUse{Group: id.Group, Kind: id.Kind, Traits: object.Traits & model.ClusterScoped}
	i := slices.IndexFunc(e.Kinds, func(k kindUse) bool { return k.Group == use.Group && k.Kind == use.Kind && k.Traits == use.Traits })
	if i < 0 {
		i, e.Kinds = len(e.Kinds), append(e.Kinds, use)
	}
	if isOpen {
		e.Kinds[i].Open++
	}
}

// keysOf returns all by which an owner can be found: the digests of its subjects, under whichever scope a CRD may give
// them; the namespaces of its objects; and what tools have kept of those.
func keysOf(o *model.Owner) (keys []pack.Key) {
	add := func(subject model.Subject) {
		printed := subject.String()
		keys = append(keys, pack.KeyOf(model.Digest(printed)))
		if seal := o.Contents().Digests[printed]; seal != "" {
			keys = append(keys, pack.KeyOf(seal))
		}
	}
	for claim := range o.Claims() {
		if !claim.IsObject() {
			add(claim.Subject)
			if claim.Target != nil && claim.Target.Selects {
				keys = append(keys, selectorKeys(claim)...)
			}
			continue
		}
		for _, label := range labelsOf(claim.Object) {
			keys = append(keys, selectableKey(claim.Object.SelectedIn(), label))
		}
		id := claim.Object.ID
		if isDefinable(id.Group) {
			add(model.Subject{ID: id.In("")})
			add(model.Subject{ID: id.In(cmp.Or(id.Namespace, model.UnknownNamespace))})
		} else {
			add(model.Subject{ID: Scopes(nil).Apply(id, claim.Object.Traits)})
		}
		keys = append(keys, namespaceKey(id.Namespace))
		for _, body := range claim.Object.Bodies {
			keys = append(keys, keptKey(body.Tool, id.Group))
		}
		for _, t := range tools.Controllers() {
			if in := tool.InputFor(t.Name, o, claim.Object); in.Body != nil {
				keys = append(keys, roleKey(t.Controller.Role(in)))
			}
		}
	}
	return keys
}

func namespaceKey(namespace string) pack.Key    { return pack.KeyOf("namespace " + namespace) }
func keptKey(tool, group string) pack.Key       { return pack.KeyOf("kept " + tool + " " + group) }
func roleKey(role tool.ControllerRole) pack.Key { return pack.KeyOf("role " + strconv.Itoa(int(role))) }

// Encode returns a form that every later release can read.
func (ix *Index) Encode() ([]byte, error) {
	header, err := model.Encode(ix.Header)
	rows := seq.Map(ix.Entries, func(entry *Entry) []byte { return entry.row })
	var records [][]byte
	for _, entry := range seq.DistinctBy(ix.Entries, func(entry *Entry) string { return entry.Record }) {
		records = append(records, []byte(entry.Record), entry.record)
	}
	// The records take megabytes, so they are copied only once.
	data := pack.Append(append([]byte(formatMark), make([]byte, crc32.Size)...), header, ix.subjects, pack.Join(rows...))
	data = pack.AppendJoined(data, records...)
	body := data[len(formatMark):]
	binary.BigEndian.PutUint32(body, crc32.ChecksumIEEE(body[crc32.Size:]))
	return data, err
}

// Decode reads an index that this release or an earlier one stored. It keeps data, and adds to reads for each record
// that is decoded later.
func Decode(data []byte, reads *atomic.Int64) (ix *Index, err error) {
	body, isCurrent := bytes.CutPrefix(data, []byte(formatMark))
	if isCurrent {
		ix, err = decodeParts(body, reads)
	} else {
		ix, err = decodeFormat1(data)
	}
	if err == nil && ix.Config == nil {
		err = errDamaged
	}
	if err != nil {
		return nil, fmt.Errorf("read a claim index: %w", err)
	}
	return ix, nil
}

var errDamaged = errors.New("it is damaged or incomplete")

func decodeParts(body []byte, reads *atomic.Int64) (*Index, error) {
	if len(body) < crc32.Size || binary.BigEndian.Uint32(body) != crc32.ChecksumIEEE(body[crc32.Size:]) {
		return nil, errDamaged
	}
	parts, err := pack.Split(body[crc32.Size:])
	if err != nil || len(parts) != 4 {
		return nil, errDamaged
	}
	var header Header
	rows, rowsErr := pack.Split(parts[2])
	stored, recordsErr := pack.Split(parts[3])
	if err := errors.Join(model.Decode(parts[0], &header), rowsErr, recordsErr); err != nil {
		return nil, err
	}
	records := make(map[string][]byte, len(stored)/2)
	for pair := range slices.Chunk(stored, 2) {
		records[string(pair[0])] = pair[len(pair)-1]
	}
	entries := seq.Map(rows, func(row []byte) *Entry { return &Entry{row: row} })
	var decoding errgroup.Group
	for batch := range slices.Chunk(entries, rowsAtOnce) {
		decoding.Go(func() error { return decodeRows(batch, records, reads) })
	}
	if err := decoding.Wait(); err != nil {
		return nil, err
	}
	return newIndex(header, entries, parts[1]), nil
}

// rowsAtOnce is how many rows one goroutine decodes. Every check decodes all rows, and nothing else can start before.
const rowsAtOnce = 256

func decodeRows(entries []*Entry, records map[string][]byte, reads *atomic.Int64) error {
	for _, entry := range entries {
		if err := model.Decode(entry.row, entry); err != nil {
			return err
		}
		entry.record = records[entry.Record]
		entry.Owner.DeferContents(func() *model.Contents { return entry.decodeRecord(reads) })
	}
	return nil
}

func (e *Entry) decodeRecord(reads *atomic.Int64) *model.Contents {
	reads.Add(1)
	contents := &model.Contents{Objects: slices.Grow([]model.Object(nil), e.Owner.Size)}
	if err := model.Decode(e.record, contents); err != nil {
		// The checksum holds, so this is a fault of dibs. To go on without the objects would give a false green.
		panic(fmt.Sprintf("the record of %s does not decode: %v", e.Owner.ID, err))
	}
	return contents
}
