
// To the theme's search, a word that starts with a dash is one to avoid. Here it is an option.
for (const field of document.querySelectorAll("input[data-md-component=search-query]")) {
  const { get, set } = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value");
  const withoutDashes = () => get.call(field).replace(/(^|\s)--+/g, "$1");
  Object.defineProperty(field, "value", { get: withoutDashes, set, configurable: true });
}
