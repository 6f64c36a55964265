package sandbox

import "testing"

func TestWorkersShareTheirRoom(t *testing.T) {
	const mb = 1 << 20
	for _, test := range []struct{ workers, limit, inUse, goal int64 }{
		{1, 1024, 60, 340}, {2, 1024, 60, 255}, {32, 1024, 60, 127}, {2, 256, 20, 85}, {32, 1024, 100, 200}, {2, 1024, 10, 130},
	} {
		percent := percentFor(test.inUse*mb, roomOf(int(test.workers), test.limit*mb))
		if goal := test.inUse * int64(100+percent) / 100; goal != test.goal {
			t.Errorf("%+v: the heap grows to %d MB", test, goal)
		}
	}
}
