// Starts Swagger UI on this server's OpenAPI document.

const dark = matchMedia("(prefers-color-scheme: dark)");
const followTheme = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", followTheme);
followTheme();

window.SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#reference",
  deepLinking: true,
  validatorUrl: null, // The badge would send this server's address to swagger.io.
  queryConfigEnabled: false,
  defaultModelsExpandDepth: 0,
});
