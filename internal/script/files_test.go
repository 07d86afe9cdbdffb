package script_test

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"fptload/internal/record"
	"fptload/internal/script"
)

var project = map[string]string{
	"thử tải.ts": `import { Agent, type Turn } from 'k6/x/fptagent';
import { SharedArray } from 'k6/data';
import { Size, shout } from './lib/giúp 100%';
import settings from './settings.json';

const users = new SharedArray('users', () => JSON.parse(open('data/users.json')) as { name: string }[]);
export default function (): void {
  const turn: Turn = new Agent().conversation().send(` + "`a\nb`" + `);
  console.log(turn?.good, Size.Large, settings.city, users.map((user) => user.name), Array.isArray(users));
  shout(users[0].name);
}`,
	"lib/giúp 100%.ts": `export enum Size { Small, Large }

export function shout(name: string): never {
  throw new Error(name);
}`,
	"settings.json":   `{"city": "Huế"}`,
	"data/users.json": "[\n" + `{"name": "An"}, {"name": "Bình"}]`,
}

func runProject(t *testing.T, path string) {
	t.Helper()
	o := trial{Config: script.Config{Path: path}}.run(t.Context(), t)
	o.logged(`true 1 Huế ["An","Bình"] true`)
	o.logged(filepath.Join("lib", "giúp 100%.ts") + ":4: Error: An\n    4 | throw new Error(name);")
	if input := o.fake.seen()[0].Input; input != "a\nb" {
		t.Errorf("sent %q", input)
	}
}

func TestTypeScriptAndLocalFilesAsEditorsSaveThem(t *testing.T) {
	t.Parallel()
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			saved, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			return saved
		}
	}
	for name, save := range map[string]func(string) string{
		"clean":    strings.Clone,
		"bom":      func(text string) string { return "\ufeff" + text },
		"crlf":     strings.NewReplacer("\n", "\r\n").Replace,
		"cr":       strings.NewReplacer("\n", "\r").Replace,
		"utf-16le": utf16(unicode.LittleEndian),
		"utf-16be": utf16(unicode.BigEndian),
	} {
		files := maps.Clone(project)
		for path, text := range files {
			files[path] = save(text)
		}
		t.Run(name, func(t *testing.T) { runProject(t, saveFiles(t, "thử tải.ts", files)) })
	}
}

func TestABundleRunsAloneAndNamesTheOriginalLines(t *testing.T) {
	t.Parallel()
	s, err := script.Load(t.Context(), script.Config{Path: saveFiles(t, "thử tải.ts", project)})
	if err != nil {
		t.Fatal(err)
	}
	bundle, err := s.Bundle()
	if err != nil {
		t.Fatal(err)
	}
	runProject(t, saveFiles(t, "bundle.js", map[string]string{"bundle.js": string(bundle)}))
}

func TestASharedArrayIsMadeOnceAndCannotBeChanged(t *testing.T) {
	t.Parallel()
	path := saveFiles(t, "s.js", map[string]string{"raw.bin": "\x00\xff", "s.js": imports + `
const bytes = [...new Uint8Array(open('raw.bin', 'b'))];
const rows = new SharedArray('rows', () => { console.log('made'); return [{ bytes }]; });
export const options = { vus: 2 };
export default function () {
  rows[0].bytes = [];
  try { rows.push(1); } catch (e) { console.log(e.name, rows); }
  new Agent().conversation().send('a');
}`})
	const refused = `TypeError [{"bytes":[0,255]}]`
	trial{Config: script.Config{Path: path}}.run(t.Context(), t).is(record.Pass).printed("made", refused, refused)
}
