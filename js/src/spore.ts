/*
 * Spores: Lua source with the values that it captures. The server runs them.
 */

/** Source alone, source with captures, or the name of a function of the server's. */
export type Spore =
  | string
  | { source: string; captures?: Record<string, unknown> }
  | { name: string; captures?: Record<string, unknown> };

// Lua's comments and strings, each from its start to its end.
const commentOrString = /(?:--)?\[(=*)\[[^]*?\]\1\]|--.*|(["'])(?:\\[^]|[^\\])*?\2/g;

/** Within quotes, Lua would take the capture's name for text, and nothing would fail. */
function quotesAValue(parts: readonly string[]): boolean {
  const pieces = parts.join("\0").match(commentOrString) ?? [];
  return pieces.some((piece) => piece.includes("\0") && !piece.startsWith("--"));
}

/**
 * A tag for templates: spore`if (...).age > ${least} then emit(...) end`. Each value becomes a
 * capture and never source, so it cannot be taken for code, and the server compiles the source once
 * for all values. Backslashes reach Lua as they were written. A value within a Lua string is a
 * TypeError.
 */
export function spore(
  parts: TemplateStringsArray,
  ...values: unknown[]
): { source: string; captures: Record<string, unknown> } {
  if (values.length > 0 && quotesAValue(parts.raw)) {
    throw new TypeError("a spore's value cannot stand within quotes; leave them out, or use ..");
  }
  const captures: Record<string, unknown> = {};
  const source = parts.raw.reduce((before, part, number) => {
    const name = `_capture${String(number)}`;
    captures[name] = values[number - 1];
    return `${before} ${name} ${part}`;
  });
  return { source, captures };
}
