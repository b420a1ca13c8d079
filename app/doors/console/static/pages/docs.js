// The API's docs, as the reader: the key typed under Authorize, or else the console's session.
const element = document.getElementById("docs");
const DOCUMENT = `/openapi.json${location.search}`; // `?mine=` narrows it

function signed(request) {
  const key = ui.authSelectors.authorized().getIn(["key", "value"]);
  // Never both: a mistyped key must be refused, and not act as the session.
  if (key) request.headers.Authorization = `Bearer ${key}`;
  else request.headers["X-CSRF-Token"] = element.dataset.csrf;
  return request;
}

// The document lists its reader's models, so a new reader needs it anew.
const thenReload = (original) => (payload) => {
  original(payload);
  ui.specActions.download(DOCUMENT);
};

const ui = SwaggerUIBundle({
  domNode: element,
  url: DOCUMENT,
  plugins: [() => ({ statePlugins: { auth: { wrapActions: { authorize: thenReload, logout: thenReload } } } })],
  // Later, as the first request starts before `ui` is set.
  requestInterceptor: (request) => Promise.resolve(request).then(signed),
  showMutatedRequest: false, // keeps the token out of the curl command that people copy
  deepLinking: true,
  showExtensions: true,
  showCommonExtensions: true,
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
});
