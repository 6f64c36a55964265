package cache

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestKeysOfDifferentPartsDiffer(t *testing.T) {
	if Key("ab", "c") == Key("a", "bc") || Key("a") == Key("a", "") {
		t.Error("two lists of parts have one key")
	}
}

func TestBytesHaveTheKeyOfTheirText(t *testing.T) {
	if Key([]byte("record")) != Key("record") {
		t.Error("the keys differ, so a stored record would no longer match an equal one")
	}
	if got, stored := Key("record"), "4ab68b46dbc8abda723ba7ac0d4d4670256b6ed4"; got != stored {
		t.Errorf("the key is %s, but stored indexes hold %s", got, stored)
	}
}

func TestAnEntryUnderTheWrongKeyIsAMiss(t *testing.T) {
	store := Open(t.TempDir(), 1<<20)
	store.Put(Key("a"), []byte("first"))
	store.Put(Key("b"), []byte("second"))
	if err := os.Rename(store.path(Key("a")), store.path(Key("b"))); err != nil {
		t.Fatal(err)
	}
	if value, ok := store.Get(Key("b")); ok {
		t.Errorf("got %q", value)
	}
}

func TestAFolderThatTakesNothingLeavesEntriesInMemory(t *testing.T) {
	store := Open(filepath.Join(os.DevNull, "cache"), 1<<20)
	store.Put(Key("a"), []byte("value"))
	store.Tidy()
	if value, _ := store.Get(Key("a")); string(value) != "value" {
		t.Errorf("got %q", value)
	}
}

func TestTheFolderStaysWithinItsBoundAndKeepsWhatIsUsed(t *testing.T) {
	const bound = 400 << 10
	dir, longAgo := t.TempDir(), time.Now().Add(-100*time.Hour)
	for i := range 300 {
		// Each is a process of its own, which alone adds too little to matter.
		store, key := Open(dir, bound), Key(fmt.Sprint(i))
		store.Put(key, make([]byte, 4000))
		if err := os.Chtimes(store.path(key), longAgo, longAgo.Add(time.Duration(i)*time.Minute)); err != nil {
			t.Fatal(err)
		}
		if _, ok := store.Get(Key("0")); !ok {
			t.Fatalf("the entry in use was pruned after %d others", i)
		}
		store.Tidy()
	}
	var size int64
	err := filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			info, _ := entry.Info()
			size += info.Size()
		}
		return err
	})
	if err != nil || size > bound || size < bound/2 {
		t.Errorf("the folder holds %d bytes of %d (%v)", size, bound, err)
	}
}
