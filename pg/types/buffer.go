package types

import "sync"

// A Buffer is room in which to build one value, so that only the finished value is allocated. One that is never released is
// merely not used again.
type Buffer struct {
	Bytes []byte
	room  [256]byte
}

var buffers = sync.Pool{New: func() any {
	b := new(Buffer)
	b.Bytes = b.room[:0]
	return b
}}

// NewBuffer gives an empty one.
func NewBuffer() *Buffer { return buffers.Get().(*Buffer) }

// Release ends the use of the buffer and of its bytes.
func (b *Buffer) Release() {
	const largestKept = 64 << 10
	if cap(b.Bytes) <= largestKept {
		b.Bytes = b.Bytes[:0]
		buffers.Put(b)
	}
}

// Finish copies the bytes out, and releases the buffer.
func (b *Buffer) Finish() string {
	text := string(b.Bytes)
	b.Release()
	return text
}
