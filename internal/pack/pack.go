// Package pack holds the two containers from which a check can take a little without decoding the rest:
// a list of records, and a table that tells which rows have a key.
package pack

import (
	"encoding/binary"
	"errors"
	"hash/fnv"
	"slices"
	"sort"
)

// Join returns records as one piece of data.
func Join(records ...[]byte) []byte { return Append([]byte{}, records...) }

// Append adds records to what Join returned.
func Append(data []byte, records ...[]byte) []byte {
	data = slices.Grow(data, joinedSize(records))
	for _, record := range records {
		data = append(binary.AppendUvarint(data, uint64(len(record))), record...)
	}
	return data
}

// AppendJoined is Append(data, Join(records...)), without the copy between.
func AppendJoined(data []byte, records ...[]byte) []byte {
	return Append(binary.AppendUvarint(data, uint64(joinedSize(records))), records...)
}

func joinedSize(records [][]byte) (size int) {
	var length [binary.MaxVarintLen64]byte
	for _, record := range records {
		size += binary.PutUvarint(length[:], uint64(len(record))) + len(record)
	}
	return size
}

// Split returns the records that Join was given. They point into data.
func Split(data []byte) (records [][]byte, err error) {
	for len(data) > 0 {
		size, read := binary.Uvarint(data)
		if read <= 0 || size > uint64(len(data)-read) {
			return nil, errors.New("a record is cut short")
		}
		data = data[read:]
		records, data = append(records, data[:size:size]), data[size:]
	}
	return records, nil
}

// An entry of a table is one number: a key, and below it a row.
const (
	rowBits   = 24
	rowMask   = 1<<rowBits - 1
	entrySize = 8
)

// Key is a short hash of a text. Two texts may share one, so a table's answer lists candidates.
type Key uint64

// KeyOf returns the key of a text. It is stored, so it must stay the same in every release.
func KeyOf(text string) Key {
	sum := fnv.New64a()
	sum.Write([]byte(text))
	return Key(sum.Sum64() & (1<<(64-rowBits) - 1))
}

// Table maps keys to the numbers of rows. It is its own stored form, and is never changed. The zero value is empty.
type Table []byte

func (t Table) size() int          { return len(t) / entrySize }
func (t Table) entry(i int) uint64 { return binary.BigEndian.Uint64(t[i*entrySize:]) }

// Rows returns the rows that have a key, in order.
func (t Table) Rows(key Key) (rows []int) {
	first := sort.Search(t.size(), func(i int) bool { return Key(t.entry(i)>>rowBits) >= key })
	for i := first; i < t.size() && Key(t.entry(i)>>rowBits) == key; i++ {
		rows = append(rows, int(t.entry(i)&rowMask))
	}
	return rows
}

// With returns a table in which some rows have these keys, and no others.
func (t Table) With(keys map[int][]Key) Table {
	var added []uint64
	for row, ofRow := range keys {
		for _, key := range ofRow {
			added = append(added, uint64(key)<<rowBits|uint64(row))
		}
	}
	slices.Sort(added)
	added = slices.Compact(added)

	merged := make(Table, 0, len(t)+len(added)*entrySize)
	for i := range t.size() {
		entry := t.entry(i)
		for ; len(added) > 0 && added[0] < entry; added = added[1:] {
			merged = binary.BigEndian.AppendUint64(merged, added[0])
		}
		if _, replaced := keys[int(entry&rowMask)]; !replaced {
			merged = binary.BigEndian.AppendUint64(merged, entry)
		}
	}
	for _, entry := range added {
		merged = binary.BigEndian.AppendUint64(merged, entry)
	}
	return merged
}
