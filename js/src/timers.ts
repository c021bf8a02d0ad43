/*
 * Definitions for setTimeout.
 */

export type Timer = ReturnType<typeof setTimeout>;

/** The longest delay in milliseconds. With a longer one, setTimeout fires at once. */
export const MAX_DELAY = 2 ** 31 - 1;
