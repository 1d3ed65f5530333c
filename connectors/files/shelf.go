package files

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// shelfRoom is how many bytes of copies are kept while no query reads them.
const shelfRoom = 2 << 30

// A shelf keeps on disk the copies that the engine reads in place of objects in S3 and of files that it has no reader for.
type shelf struct {
	dir string

	mu     sync.Mutex
	copies map[original]*copied
	// clock counts the releases.
	clock int64
}

// An original is a file as one table reads it.
type original struct {
	table *table
	path  string
}

type copied struct {
	original
	of   file
	at   string
	size int64
	// The shelf's mutex guards these.
	users    int
	lastUsed int64
}

func (s *shelf) open(parent string) (err error) {
	if s.dir != "" {
		return nil
	}
	if parent != "" {
		if err := os.MkdirAll(parent, 0o700); err != nil {
			return err
		}
	}
	if s.dir, err = os.MkdirTemp(parent, "pgweave-files-"); err != nil {
		return err
	}
	s.copies = map[original]*copied{}
	s.dir, err = filepath.Abs(s.dir)
	return err
}

// take holds the copy of a file, or gives nil.
func (s *shelf) take(t *table, f file) *copied {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.copies[original{t, f.path}]
	if c == nil || c.of != f {
		return nil
	}
	c.users++
	return c
}

// add makes and holds a copy, which takes the place of an earlier one.
func (s *shelf) add(t *table, f file, write func(io.Writer) error) (*copied, error) {
	out, err := os.CreateTemp(s.dir, "")
	if err != nil {
		return nil, err
	}
	buffer := bufio.NewWriterSize(out, 256<<10)
	if err = write(buffer); err == nil {
		err = buffer.Flush()
	}
	size, seekErr := out.Seek(0, io.SeekCurrent)
	if closeErr := errors.Join(seekErr, out.Close()); err == nil {
		err = closeErr
	}
	if err != nil {
		_ = os.Remove(out.Name()) // the folder goes when the source closes
		return nil, err
	}
	c := &copied{original: original{t, f.path}, of: f, at: out.Name(), size: size, users: 1}
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.copies[c.original]; old != nil && old.users == 0 {
		s.remove(old)
	}
	s.copies[c.original] = c
	return c, nil
}

func (s *shelf) release(held []*copied) {
	if len(held) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clock++
	for _, c := range held {
		c.users, c.lastUsed = c.users-1, s.clock
		if c.users == 0 && (s.copies[c.original] != c || !c.table.options.keepsCopies) {
			s.remove(c)
		}
	}
	var idle []*copied
	var size int64
	for _, c := range s.copies {
		if c.users == 0 {
			idle, size = append(idle, c), size+c.size
		}
	}
	if size > shelfRoom {
		slices.SortFunc(idle, func(a, b *copied) int { return int(a.lastUsed - b.lastUsed) })
	}
	for ; size > shelfRoom; idle = idle[1:] {
		s.remove(idle[0])
		size -= idle[0].size
	}
}

func (s *shelf) remove(c *copied) {
	if s.copies[c.original] == c {
		delete(s.copies, c.original)
	}
	_ = os.Remove(c.at) // the folder goes when the source closes
}
