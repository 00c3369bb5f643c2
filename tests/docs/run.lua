-- Runs the manual's examples: those of the pages named, as in `gpux tests/docs/run.lua tutorial`, or else
-- of every page. Each page has a process and a scratch folder of its own.
local core = require "gpux.core"
local files = require "gpux.base.files"
package.path = ("%s;%s/tests/lua/?.lua"):format(package.path, files.home)

local check = require "gpux.base.check"
local examples = require "examples"
local helpers = require "helpers"
local literal = require "gpux.base.literal"
local options = require "gpux.base.options"
local pages = require "pages"
local setups = require "setups"
local tables = require "gpux.base.tables"
local workers = require "gpux.sweep.workers"

local quote = files.shell_quote

local STEP_SECONDS = 600

-- A copy of what examples read of a checkout, so that none can change the real one. Its ./gpux is the
-- one that is running, and it has nothing that builds, and no way to install a package.
local CHECKOUT = [[
mkdir -p bin build home tmp &&
cp -r "$root/archs" "$root/engine" "$root/experiments" "$root/tests" . && rm tests/run &&
for place in . bin build; do ln -s "$program" "$place/gpux"; done &&
for name in sudo apt apt-get micromamba; do ln -s /bin/false "bin/$name"; done]]

local ENVIRONMENT = 'export HOME="$PWD/home" TMPDIR="$PWD/tmp" GPUX_CACHE="$PWD/home/cache"; '
  .. 'export PATH="$HOME/.local/bin:$PWD/bin:$PATH"'

local function shell_in(folder, command)
  return files.shell(("cd %s && { %s; %s; }"):format(quote(folder), ENVIRONMENT, command))
end

local function make_folder(page, setup, plan)
  local folder = helpers.scratch .. "/" .. page.name
  files.make_folder(folder)
  local status, output =
    shell_in(folder, ("root=%s program=%s; %s"):format(quote(files.home), quote(arg[-1]), CHECKOUT))
  assert(status == 0, output)
  if setup.prepare then
    setup.prepare(folder)
  end
  for _, block in ipairs(plan.saved) do
    files.write(folder .. "/" .. block.file, block.text .. "\n")
  end
  return folder
end

local function why_skipped(example)
  for _, need in ipairs(example.needs or {}) do
    if not example.skip and files.shell(need.test) ~= 0 then
      return "it needs " .. need.what
    end
  end
  return example.skip
end

---Each example stays on its own line, so that an error's line is the page's.
local function lua_script(list)
  local text, line = "", 1
  for _, example in ipairs(list) do
    text = text .. ("\n"):rep(example.line - line) .. example.text
    line = example.line + select(2, example.text:gsub("\n", ""))
  end
  return text .. "\n"
end

---`set -e` would go on after the first half of an `a && b` fails.
local function shell_script(list)
  return table.concat(tables.map(list, function(example)
    return ('{ %s\n} || { status=$?; echo "line %d failed"; exit $status; }\n'):format(example.text, example.line)
  end))
end

---Gives what went wrong, if anything did.
local function run_step(page, folder, step)
  local chosen = tables.keep(step, function(example)
    example.skip = why_skipped(example)
    return not example.skip
  end)
  if #chosen == 0 then
    return nil
  end
  local name = page.name .. (step.is_lua and ".md.lua" or ".md.sh")
  files.write(folder .. "/" .. name, (step.is_lua and lua_script or shell_script)(chosen))
  local program = step.is_lua and "./gpux" or "bash -u -o pipefail"
  local status, output = shell_in(folder, ("timeout %d %s %s"):format(STEP_SECONDS, program, name))
  local place = ("%s:%d: "):format(page.path, chosen[1].line)
  if status ~= 0 then
    return ("%sthe status is %d, after this output:\n%s"):format(place, status, output)
  elseif step.output and #chosen == #step and not examples.is_output(step.output, output) then
    return ("%sthe page shows:\n%s\nbut the output is:\n%s"):format(place, step.output, output)
  end
  return nil
end

local function run_page(page)
  local setup, start = setups[page.name] or {}, core.wall_clock()
  local plan = examples.plan(page, setup)
  local outcome = { ran = 0, shrunk = 0, skipped = 0, notes = {}, problems = plan.problems }
  if #plan.problems > 0 or #plan.steps == 0 then
    return outcome
  end
  local folder = make_folder(page, setup, plan)
  for _, step in ipairs(plan.steps) do
    outcome.problems[#outcome.problems + 1] = run_step(page, folder, step)
  end
  for _, example in ipairs(tables.join(plan.saved, table.unpack(plan.steps))) do
    local skip = (example.user or example).skip
    local kind, reason = skip and "skipped" or example.change and "shrunk" or "ran", skip or example.change
    if not example.is_further then
      outcome[kind] = outcome[kind] + 1
      outcome.notes[#outcome.notes + 1] = reason and ("  %s line %d: %s"):format(kind, example.line, reason)
    end
  end
  outcome.seconds = core.wall_clock() - start
  return outcome
end

local function chosen_pages()
  local all = pages.all()
  local names = tables.map(all, function(page)
    return page.name
  end)
  return #arg == 0 and all
    or tables.map({ table.unpack(arg) }, function(given)
      local name = given:match("[^/]*$"):gsub("%.md$", "")
      return all[tables.find(names, name) or check.unknown("page", name, names)]
    end)
end

local _ <close> = setmetatable({}, {
  __close = function()
    os.execute("rm -rf " .. quote(helpers.scratch))
  end,
})

local total = { ran = 0, shrunk = 0, skipped = 0, failed = 0 }
workers.each(chosen_pages(), {
  jobs = options.jobs or core.cores(),
  work = function(page)
    local worked, outcome = pcall(run_page, page)
    return literal.encode(worked and outcome or { problems = { page.path .. ": " .. tostring(outcome) } })
  end,
  done = function(page, text, problem)
    local outcome = text and literal.decode(text) or { problems = { page.path .. ": " .. problem } }
    if #outcome.problems > 0 then
      total.failed = total.failed + 1
      print(("%-14s FAILED\n%s"):format(page.name, table.concat(outcome.problems, "\n")))
    elseif outcome.seconds then
      local line = ("%-14s %2d passed in %.1f s"):format(page.name, outcome.ran + outcome.shrunk, outcome.seconds)
      print(table.concat(tables.join({ line }, outcome.notes), "\n"))
      for _, kind in ipairs { "ran", "shrunk", "skipped" } do
        total[kind] = total[kind] + outcome[kind]
      end
    end
    io.stdout:flush()
  end,
})
print(("%d examples passed as written and %d shrunk; %d were skipped"):format(total.ran, total.shrunk, total.skipped))
if total.failed > 0 then
  error(("pages that failed: %d"):format(total.failed), 0)
end
