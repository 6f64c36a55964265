package pack

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestRecordsComeBackUnlessTheyAreCutShort(t *testing.T) {
	records := [][]byte{[]byte("a"), {}, []byte(strings.Repeat("b", 300))}
	data := Join(records...)
	got, err := Split(data)
	if err != nil || fmt.Sprint(got) != fmt.Sprint(records) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := Split(data[:len(data)-1]); err == nil {
		t.Error("a record that is cut short was read")
	}
}

func TestAListInAListNeedsNoCopy(t *testing.T) {
	first, records := []byte("first"), [][]byte{[]byte("a"), {}, []byte(strings.Repeat("b", 300))}
	if got, want := AppendJoined(Join(first), records...), Join(first, Join(records...)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestKeysStayAsTheyAreStored(t *testing.T) {
	if got := KeyOf("a"); got != 0x4c8601ec8c {
		t.Errorf("got %#x", got)
	}
}

func TestATableAnswersAsAListOfItsRowsDoes(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(1, 1)), make([][]Key, 8)
	var table Table
	for range 200 {
		changed := map[int][]Key{}
		for range random.IntN(3) {
			row := random.IntN(len(rows))
			rows[row] = []Key{Key(random.IntN(5)), Key(random.IntN(5))}[:random.IntN(3)]
			changed[row] = rows[row]
		}
		table = table.With(changed)
		for key := range Key(5) {
			var want []int
			for row, keys := range rows {
				if slices.Contains(keys, key) {
					want = append(want, row)
				}
			}
			if got := table.Rows(key); !slices.Equal(got, want) {
				t.Fatalf("among %v, key %d has the rows %v", rows, key, got)
			}
		}
	}
}
