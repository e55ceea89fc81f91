package mailbox

import "testing"

func TestItemsComeInOrderAndSurviveClose(t *testing.T) {
	box, posted, taken := New[int](), 0, 0
	take := func() {
		if item, ok := box.Wait(); !ok || item != taken {
			t.Fatalf("got %d, %v; want %d", item, ok, taken)
		}
		taken++
	}
	for round := range 10_000 {
		for range 1 + round%3 {
			box.Post(posted)
			posted++
		}
		for posted-taken > 5 {
			take()
		}
	}
	if cap(box.items) > 64 {
		t.Errorf("room for %d items, with never more than 8 waiting", cap(box.items))
	}
	if box.Close(); box.Post(-1) {
		t.Error("a closed mailbox took an item")
	}
	for taken < posted {
		take()
	}
	if _, ok := box.Wait(); ok {
		t.Error("a closed and empty mailbox gave an item")
	}
}
