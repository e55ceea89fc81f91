package strictyaml

import "testing"

func TestOutlineKeepsFirstItemsAndLineNumbers(t *testing.T) {
	const text = "a:\n- x: 1\n  y:\n    - 2\n- x: 3\n  # note\n  y: 4\nb:\n  c:\n    - {d: \"\\\"\"}\n    - {d: \"\\\"\"}\n  e: 7"
	const want = "a:\n- x: 1\n  y:\n    - 2\n\n  # note\n\nb:\n  c:\n    - {d: \"\\\"\"}\n\n  e: 7"
	if got, ok := Outline([]byte(text)); !ok || string(got) != want {
		t.Errorf("got %q, %v", got, ok)
	}
}

func TestOutlineRefusesACutThatReachesFurther(t *testing.T) {
	for _, item := range []string{"&name 2", `"two`, "'two", "[2,", "{b: 2,"} {
		if got, ok := Outline([]byte("a:\n- 1\n- " + item + "\nc: 3")); ok {
			t.Errorf("%s gave %q", item, got)
		}
	}
}
