// A scrolling list that follows its end until the person scrolls up, and again once they are back there.

const NEAR_END_PX = 60;

export class Following {
  #scroller;
  #isOn = true;
  #scrolledTo = 0;

  constructor(scroller, onChange = () => {}) {
    this.#scroller = scroller;
    scroller.onscroll = () => {
      const { scrollTop, scrollHeight, clientHeight } = scroller;
      // The end also moves away when the list grows, so only scrolling up means leaving it.
      this.#isOn =
        scrollHeight - scrollTop - clientHeight < NEAR_END_PX || (this.#isOn && scrollTop >= this.#scrolledTo);
      onChange(this.#isOn);
    };
    const sizes = new ResizeObserver(() => this.keepUp());
    for (const box of [scroller, scroller.firstElementChild]) sizes.observe(box);
  }

  keepUp() {
    if (!this.#isOn) return;
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#scrolledTo = this.#scroller.scrollTop;
  }

  resume() {
    this.#isOn = true;
    this.keepUp();
  }
}
