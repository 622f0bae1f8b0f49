// Colours code. The highlighter is fetched only when there is some.

const LANGUAGES = ["python", "typescript", "bash", "json", "diff", "sql", "rust", "go", "yaml", "xml"];
const vendored = async (name) => (await import(`../vendor/highlight/${name}.min.js`)).default;
let loading;

async function load() {
  const [highlighter, ...grammars] = await Promise.all(["core", ...LANGUAGES].map(vendored));
  grammars.forEach((grammar, place) => highlighter.registerLanguage(LANGUAGES[place], grammar));
  highlighter.registerAliases(["js", "jsx", "mjs"], { languageName: "typescript" });
  return highlighter;
}

/** A title such as "views.py" names the language. Otherwise it is guessed. */
export async function highlight(code, title) {
  const highlighter = await (loading ??= load());
  const language = title.split(".").at(-1);
  const result = highlighter.getLanguage(language)
    ? highlighter.highlight(code.textContent, { language })
    : highlighter.highlightAuto(code.textContent);
  code.innerHTML = result.value; // the highlighter escapes the text
}
