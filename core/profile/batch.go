package profile

const (
	pageBytes = 64 << 10
	// sparePages is how many pages a batch keeps for reuse after a burst.
	sparePages = 16
)

// page is consecutive bytes of one session's segment.
type page struct {
	session int
	bytes   []byte
	// last marks the end of the segment.
	last bool
}

// batch is what waits for the disk. It grows by pages, so nothing is copied twice.
type batch struct {
	pages []page
	size  int
}

func (b *batch) add(session int, lines []byte, last bool) {
	b.size += len(lines)
	for {
		p := b.pageFor(session)
		fits := min(len(lines), pageBytes-len(p.bytes))
		p.bytes, lines = append(p.bytes, lines[:fits]...), lines[fits:]
		if len(lines) == 0 {
			p.last = last
			return
		}
	}
}

// pageFor returns the newest page if the session can go on in it, or else an empty one.
func (b *batch) pageFor(session int) *page {
	count := len(b.pages)
	var storage []byte
	if count < cap(b.pages) {
		storage = b.pages[:count+1][count].bytes[:0]
	}
	if count > 0 {
		if newest := &b.pages[count-1]; newest.session == session && !newest.last {
			if len(newest.bytes) < pageBytes {
				return newest
			}
			if storage == nil { // A run that filled one page is likely to fill the next.
				storage = make([]byte, 0, pageBytes)
			}
		}
	}
	b.pages = append(b.pages, page{session: session, bytes: storage})
	return &b.pages[count]
}

func (b *batch) clear() {
	clear(b.pages[min(len(b.pages), sparePages):])
	b.pages, b.size = b.pages[:0], 0
}
