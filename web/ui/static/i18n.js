// The English text is the key of the catalogue, which the templates share.
async function loadCatalogue() {
  if (document.documentElement.lang !== "zh-Hans") return {};
  const response = await fetch(new URL("zh.json", import.meta.url));
  return response.json();
}

const catalogue = await loadCatalogue();

// Values take the places {0}, {1} and so on. In "{0} task|{0} tasks" the first value chooses the form.
export function t(text, ...values) {
  const forms = (catalogue[text] ?? text).split("|");
  return forms.at(values[0] === 1 ? 0 : -1).replace(/\{(\d)\}/g, (_, place) => values[place]);
}
