// Writes dictated words into a field that its person may edit meanwhile. It only ever replaces what it wrote itself.

const wordsOf = (text) => text.split(/\s+/).filter(Boolean);

export class Draft {
  #field;
  #known; // the field's value when we last looked
  #start; // from here to `#end` is what later words may still correct
  #end;
  #shown = 0; // words of the present segment
  #givenUp = 0; // those of them that the person has edited, and that are theirs now

  /** The words go after the selection. */
  constructor(field) {
    this.#field = field;
    this.#known = field.value;
    this.#start = this.#end = field.selectionEnd ?? field.value.length;
  }

  /** The whole segment as it is known so far. */
  write(text) {
    this.#follow();
    const field = this.#field;
    const words = wordsOf(text);
    this.#shown = Math.max(words.length, this.#givenUp);
    const [before, after] = [field.value.slice(0, this.#start), field.value.slice(this.#end)];
    const own = words.slice(this.#givenUp).join(" ");
    const spaced = own && `${/[^\s([„“]$/.test(before) ? " " : ""}${own}${/^[^\s.,;:!?)\]]/.test(after) ? " " : ""}`;
    const followsUs = field.selectionStart === this.#end && field.selectionEnd === this.#end;
    field.setRangeText(spaced, this.#start, this.#end, followsUs ? "end" : "preserve");
    this.#end = this.#start + spaced.length;
    this.#known = field.value;
    if (followsUs && !after) Object.assign(field, { scrollTop: field.scrollHeight, scrollLeft: field.scrollWidth });
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }

  /** The segment is final, and the next one follows it. */
  settle() {
    this.#start = this.#end;
    this.#shown = this.#givenUp = 0;
  }

  /** Finds the one stretch that has changed. An edit ends at the caret, which tells repeated letters apart. */
  #follow = () => {
    const [old, now] = [this.#known, this.#field.value];
    if (old === now) return;
    const shorter = Math.min(old.length, now.length);
    let [head, tail] = [0, 0];
    while (tail < Math.min(shorter, now.length - this.#field.selectionEnd) && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
    while (head < shorter - tail && old[head] === now[head]) head++;
    const [editEnd, growth] = [old.length - tail, now.length - old.length];
    this.#known = now;
    if (editEnd <= this.#start) {
      this.#start += growth;
      this.#end += growth;
    } else if (head <= this.#end) {
      this.#start = this.#end = Math.max(this.#end, editEnd) + growth;
      this.#givenUp = this.#shown;
    }
  };

  /** Edits in two places between two writes would look like one that spans them. */
  watch(signal) {
    this.#field.addEventListener("input", this.#follow, { signal });
  }
}
