// A request as a command for a POSIX shell.

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

// JSON may hold these as they are, but a terminal could act on them or hide them.
const UNSEEN = /[\u007f-\u009f\u00ad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]/g;
const escaped = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** The key itself stays out, since the command is made to be passed around. */
export function curlCommand(url, body, needsKey) {
  return [
    `curl ${quoted(url)}`,
    needsKey && '-H "Authorization: Bearer $FITSERVE_KEY"',
    "-H 'Content-Type: application/json'",
    `-d ${quoted(JSON.stringify(body).replace(UNSEEN, escaped))}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}
