-- Holds the records of tellask.c as tables. For each "least source" on a line of its input, it calls the
-- chunk once a record, and prints the seconds and the mean of the results.
local names = { "Ada", "Boris", "Chidi", "Dagny", "Emre", "Farah", "Heinz" }
local cities = { "Accra", "Bergen", "Cusco", "Dresden", "Enugu" }
local people = {}
for id = 0, 999999 do
  local bits = id * 2654435761 % 4294967291
  people[id + 1] = {
    id = id,
    name = names[bits % 7 + 1],
    city = cities[bits % 5 + 1],
    age = 18 + bits // 35 % 50,
    salary = 2000 + bits // 1750 % 5000,
  }
end

for line in io.lines() do
  local least, source = line:match("(%d+) (.*)")
  local sum, count = 0, 0
  local globals = { least = tonumber(least), state = {} }
  function globals.emit(value)
    sum, count = sum + value, count + 1
  end
  local chunk = assert(load(source, "chunk", "t", globals))
  collectgarbage()
  local began = os.clock()
  for i = 1, #people do
    chunk(people[i])
  end
  if globals.state.done then
    globals.state.done()
  end
  print(os.clock() - began, ("%.17g"):format(sum / count))
  io.flush()
end
