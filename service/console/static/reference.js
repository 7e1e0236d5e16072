// Starts Swagger UI on this server's OpenAPI document.

const dark = matchMedia("(prefers-color-scheme: dark)");
const followTheme = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", followTheme);
followTheme();

// Swagger UI fills each field of a form with a placeholder, such as "string", and sends it. Ours start blank,
// and a blank one is not sent.
const blankForms = () => ({
  components: { ParameterIncludeEmpty: () => null },
  wrapComponents: {
    RequestBody: (Original, system) => (props) => {
      const isForm = props.contentType === "multipart/form-data";
      const fn = isForm ? { ...props.fn, getSampleSchema: () => undefined } : props.fn;
      return system.React.createElement(Original, { ...props, fn });
    },
  },
});

window.SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#reference",
  plugins: [blankForms],
  deepLinking: true,
  validatorUrl: null, // The badge would send this server's address to swagger.io.
  queryConfigEnabled: false,
  defaultModelsExpandDepth: 0,
});
