package hugepage

import (
	"runtime/debug"
	"runtime/metrics"
	"testing"
)

func TestARequestLeavesTheCollectorAsItWas(t *testing.T) {
	const percent, limit, asked = 123, 1 << 30, 64 << 20
	defer debug.SetGCPercent(debug.SetGCPercent(percent))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(limit))
	Request(asked)
	now := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/gomemlimit:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(now)
	percentNow, limitNow, inUse := now[0].Value.Uint64(), now[1].Value.Uint64(), now[2].Value.Uint64()
	if percentNow != percent || limitNow != limit || inUse > asked/4 {
		t.Errorf("the percentage is %d and the limit %d, with %d bytes in use", percentNow, limitNow, inUse)
	}
}
