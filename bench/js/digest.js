// Looks at every key and value. Each contestant imports a copy of its own for each document, since
// the kinds of list that a loop has met change what it costs, and even the lists.

function digestNumbers(list) {
  let sum = 0;
  for (let i = 0; i < list.length; i++)
    sum += typeof list[i] === "number" ? list[i] : digest(list[i]);
  return sum;
}

export function digest(value) {
  if (typeof value === "number") return value;
  if (typeof value === "string")
    return value ? value.length + value.charCodeAt(value.length - 1) : 0;
  if (typeof value !== "object" || value === null) return value ? 1 : 2;
  let sum = 0;
  if (!Array.isArray(value)) for (const key in value) sum += key.length + digest(value[key]);
  else if (typeof value.at(0) === "number") sum = digestNumbers(value);
  else for (let i = 0; i < value.length; i++) sum += digest(value[i]);
  return sum;
}
