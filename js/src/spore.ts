/*
 * Spores: Lua source with the values that it captures. The server runs them.
 */

/** Source alone, source with captures, or the name of a function of the server's. */
export type Spore =
  | string
  | { source: string; captures?: Record<string, unknown> }
  | { name: string; captures?: Record<string, unknown> };

/**
 * A tag for templates: spore`if (...).age > ${least} then emit(...) end`. Each value becomes a
 * capture and never source, so it cannot be taken for code, and the server compiles the source once
 * for all values. Backslashes reach Lua as they were written.
 */
export function spore(
  parts: TemplateStringsArray,
  ...values: unknown[]
): { source: string; captures: Record<string, unknown> } {
  const captures: Record<string, unknown> = {};
  const source = parts.raw.reduce((before, part, number) => {
    const name = `_capture${String(number)}`;
    captures[name] = values[number - 1];
    return `${before} ${name} ${part}`;
  });
  return { source, captures };
}
