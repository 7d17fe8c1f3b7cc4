package keyed

// A table doubles when over 5/8 of its slots would be in use, and halves when
// under 1/8 are. These trade memory for shorter searches and fewer copies.
const (
	growEighths   = 5
	shrinkEighths = 1
	leastSlots    = 8
)

// table finds entries by key, with linear probing. It stands in for a Go map,
// which never shrinks and costs two or three cache misses where this costs one.
//
// An entry lies at or after its home slot, wrapping around, with no empty slot in
// between. At least one slot is empty. The zero table is empty.
type table[K comparable, V any] struct {
	slots []slot[K, V] // none, or a power of two
	count int
}

// slot keeps the hash, so that searching and resizing read no other key's entry.
type slot[K comparable, V any] struct {
	hash  uint64
	entry *entry[K, V] // nil if the slot is empty
}

// mask turns a hash into its home slot, and wraps an index around.
func (t *table[K, V]) mask() uint64 { return uint64(len(t.slots) - 1) }

// find returns k's entry, or nil.
func (t *table[K, V]) find(hash uint64, k K) *entry[K, V] {
	if t.count == 0 {
		return nil
	}
	for i := hash; ; i++ {
		if s := t.slots[i&t.mask()]; s.entry == nil || s.hash == hash && s.entry.key == k {
			return s.entry
		}
	}
}

// insert adds an entry whose key is absent.
func (t *table[K, V]) insert(hash uint64, e *entry[K, V]) {
	t.count++
	if t.count > len(t.slots)/8*growEighths {
		t.resize(max(2*len(t.slots), leastSlots))
	}
	t.place(slot[K, V]{hash, e})
}

func (t *table[K, V]) place(s slot[K, V]) {
	i := s.hash
	for t.slots[i&t.mask()].entry != nil {
		i++
	}
	t.slots[i&t.mask()] = s
}

// remove takes out an entry that is present.
func (t *table[K, V]) remove(hash uint64, e *entry[K, V]) {
	mask, hole := t.mask(), hash
	for t.slots[hole&mask].entry != e {
		hole++
	}
	// A later entry moves back into the hole, unless that is before its home slot.
	for i := hole + 1; t.slots[i&mask].entry != nil; i++ {
		if s := t.slots[i&mask]; (i-s.hash)&mask >= i-hole {
			t.slots[hole&mask], hole = s, i
		}
	}
	t.slots[hole&mask] = slot[K, V]{}
	t.count--
	if len(t.slots) > leastSlots && t.count < len(t.slots)/8*shrinkEighths {
		t.resize(len(t.slots) / 2)
	}
}

func (t *table[K, V]) resize(n int) {
	old := t.slots
	t.slots = make([]slot[K, V], n)
	// Fresh memory must be written before it is read. Otherwise Linux maps each
	// page twice, and interrupts every core in between.
	clear(t.slots)
	for _, s := range old {
		if s.entry != nil {
			t.place(s)
		}
	}
}

// all yields every entry. The table must not change meanwhile.
func (t *table[K, V]) all(yield func(*entry[K, V]) bool) {
	for _, s := range t.slots {
		if s.entry != nil && !yield(s.entry) {
			return
		}
	}
}
