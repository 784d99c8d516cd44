// The light or dark theme. It follows the system, unless the reader has switched it.

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (systemIsDark.matches ? "dark" : "light");
/** Return a colour that theme.css defines. */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const seriesColour = (number) => colour(`series-${number % 6}`);

function translucent(hex, alpha) {
  return `rgba(${[1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16))},${alpha})`;
}

/** Return the result of a function that uses the browser's storage, or null if there is no storage. */
function withStorage(use) {
  try {
    return use();
  } catch {
    return null; // A sandboxed page has none.
  }
}

function startTheme(onChange) {
  const button = document.getElementById("theme");
  let chosen = withStorage(() => localStorage.getItem("perftui-theme"));
  const other = () => ((chosen || systemTheme()) === "dark" ? "light" : "dark");
  const apply = () => {
    document.documentElement.dataset.theme = chosen || systemTheme();
    button.textContent = other() === "dark" ? "Dark" : "Light";
    button.title = `Switch to the ${other()} theme`;
  };
  systemIsDark.onchange = () => {
    apply();
    onChange();
  };
  button.onclick = () => {
    chosen = other() === systemTheme() ? "" : other();
    withStorage(() => localStorage.setItem("perftui-theme", chosen));
    apply();
    onChange();
  };
  apply();
}
