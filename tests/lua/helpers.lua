-- What the Lua tests share.
local files = require "gpux.base.files"
local gpux = require "gpux"
local luaunit = require "luaunit"

local helpers = { home = files.home }

helpers.scratch = os.tmpname()
os.remove(helpers.scratch)
files.make_folder(helpers.scratch)

-- Quick to simulate, and with enough SMs and slices for order to matter.
helpers.small = gpux.arch { name = "small", sms = 3, l2 = { size = "256KiB", slices = 4 }, ["dram.channels"] = 4 }

---With issue slots enough to feed its cores.
function helpers.at_width(lanes)
  return helpers.small:with { sm = { warp_size = lanes, issue_width = math.max(16 // lanes, 1) } }
end

helpers.schedulers = { "greedy", "round_robin", "oldest_first", "greedy_youngest", "yielding" }

-- Sizes that leave partial warps, blocks and tiles.
local SMALL = {
  all_reduce = { n = 501, gpus = 3 },
  attention = { n = 75, heads = 2 },
  bfs = { n = 501 },
  cache_thrash = { n = 201, row = 9, passes = 2 },
  fma_chain = { n = 333, ilp = 3, fmas = 100 },
  hgemm = { n = 70 },
  histogram = { n = 3001 },
  mandelbrot = { n = 27, iterations = 20 },
  pointer_chase = { n = 101, blocks = 3, steps = 43 },
  reduce = { n = 3001 },
  sgemm = { n = 37 },
  spmv = { n = 203 },
  stencil = { n = 45 },
  transpose = { n = 45 },
  triad = { n = 3001 },
  vecadd = { n = 3001 },
}

function helpers.small_workload(name)
  return gpux.workload(name):with(SMALL[name])
end

---The action fails with a message that has each of the parts.
function helpers.fails(action, ...)
  local succeeded, message = pcall(action)
  luaunit.assertFalse(succeeded, "it did not fail")
  for _, part in ipairs { ... } do
    luaunit.assertStrContains(message, part)
  end
  return message
end

---The same, and the message begins with the line of the action that has the comment "-- here".
function helpers.fails_here(action, ...)
  local message, info, number = helpers.fails(action, ...), debug.getinfo(action, "S"), 0
  for line in io.lines(info.source:sub(2)) do
    number = number + 1
    if number >= info.linedefined and line:find "%-%- here$" then
      break
    end
  end
  luaunit.assertEquals(message:match "^.-([%w_]+%.lua:%d+):", info.source:match "[^/]*$" .. ":" .. number, message)
end

function helpers.write(name, text)
  local path = helpers.scratch .. "/" .. name
  files.write(path, text)
  return path
end

---Runs a shell command in the scratch folder; gives its status, standard output and standard error.
function helpers.shell(command)
  local errors = helpers.scratch .. "/stderr"
  local pipe = assert(io.popen(("cd %s && { %s; } 2>stderr"):format(files.shell_quote(helpers.scratch), command)))
  local output = pipe:read "a"
  return select(3, pipe:close()), output, files.read(errors)
end

function helpers.cli(arguments)
  return helpers.shell(files.shell_quote(helpers.gpux) .. " " .. arguments)
end

---The same within 128 MiB of addresses and a minute.
function helpers.capped(arguments)
  local start = "ulimit -v 131072; timeout 60 " .. files.shell_quote(helpers.gpux)
  if helpers.shell(start .. " --help") ~= 0 then
    luaunit.skip "this gpux cannot start under a cap on its addresses, as with ASan"
  end
  return helpers.shell(start .. " " .. arguments)
end

function helpers.skip_without(program)
  if helpers.shell("command -v " .. program) ~= 0 then
    luaunit.skip(program .. " is not installed")
  end
end

---Calls the action with standard output and error caught, and gives what it wrote to each.
function helpers.capture(action)
  local written, real = { stdout = "", stderr = "" }, { stdout = io.stdout, stderr = io.stderr }
  for name in pairs(real) do
    rawset(io, name, {
      write = function(_, ...)
        written[name] = written[name] .. table.concat { ... }
      end,
    })
  end
  local succeeded, problem = pcall(action)
  for name, file in pairs(real) do
    rawset(io, name, file)
  end
  if not succeeded then
    error(problem, 0)
  end
  return written.stdout, written.stderr
end

---What the call wrote to standard error, and what it gave.
function helpers.errors_of(action, ...)
  local arguments, made = table.pack(...), nil
  local _, errors = helpers.capture(function()
    made = action(table.unpack(arguments, 1, arguments.n))
  end)
  return errors, made
end

---`rows` gives, by folder, the folders that it may use, as words. Every folder may also use `base`.
function helpers.assert_no_cycle(rows)
  local is_done = {}
  local function visit(folder, way)
    luaunit.assertNil(way:find(" " .. folder .. " ", 1, true), "a cycle:" .. way .. folder)
    luaunit.assertNotNil(rows[folder], "no row for " .. folder)
    if is_done[folder] then
      return
    end
    for other in (rows[folder] .. (folder == "base" and "" or " base")):gmatch "%S+" do
      visit(other:match "^[^/]*", way .. folder .. " ")
    end
    is_done[folder] = true
  end
  for folder in pairs(rows) do
    visit(folder, " ")
  end
end

return helpers
