/*
 * The symbols behind `using` and `await using`.
 */

// Where the engine lacks them, these are the symbols that compilers and polyfills use.
const symbols = Symbol as Partial<SymbolConstructor>;
export const DISPOSE = symbols.dispose ?? Symbol.for("Symbol.dispose");
export const ASYNC_DISPOSE = symbols.asyncDispose ?? Symbol.for("Symbol.asyncDispose");
