package input

import "fmt"

// JSONShape is how deep a JSON text is, and how much it holds.
type JSONShape struct {
	Depth int
	// Items counts the objects and the elements of arrays. Each takes a struct's worth of memory once decoded.
	Items int
}

// ShapeOf measures JSON text in one pass, with no decoding. The text need not be valid.
func ShapeOf[T string | []byte](text T) (shape JSONShape) {
	var inArray []bool // for each open bracket, whether it is an array's
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '[' || c == '{':
			isElement := len(inArray) > 0 && inArray[len(inArray)-1]
			if c == '[' || !isElement { // an array's bracket stands for its first element
				shape.Items++
			}
			inArray = append(inArray, c == '[')
			shape.Depth = max(shape.Depth, len(inArray))
		case len(inArray) == 0:
		case c == ']' || c == '}':
			inArray = inArray[:len(inArray)-1]
		case c == ',' && inArray[len(inArray)-1]:
			shape.Items++
		}
	}
	return shape
}

const (
	// bytesPerItem is well below the average of any file that we write.
	bytesPerItem = 12
	freeItems    = 10_000
	// maxJSONDepth is also the limit of encoding/json.
	maxJSONDepth = 10_000
)

// Density refuses JSON that is little but empty items, such as [{},{},…]. Decoded into structs,
// it would take hundreds of times its size. The zero value is ready to use.
type Density struct{ items, bytes int }

// Add counts more text, such as the next line of a file, and returns an error if the total is too dense,
// or the text too deep.
func (d *Density) Add(text string) error {
	shape := ShapeOf(text)
	if shape.Depth > maxJSONDepth {
		return fmt.Errorf("its depth is over the limit of %d levels", maxJSONDepth)
	}
	d.items += shape.Items
	d.bytes += len(text)
	if d.items > freeItems+d.bytes/bytesPerItem {
		return fmt.Errorf("%d items in %d bytes is over the limit of one for every %d bytes",
			d.items, d.bytes, bytesPerItem)
	}
	return nil
}
