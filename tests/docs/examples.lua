-- Turns a page's blocks into examples, and says what is wrong with those that could not be run.
-- docs/testing.md says what each language of a fence means.
local tables = require "gpux.base.tables"

local examples = {}

local LANGUAGES = { "lua", "sh", "console", "c", "text" }
local LINE_START = "%f[^\n\0]"

---A shell block's commands, and for a transcript the output of them all.
local function commands_of(block)
  local commands, output, continued = {}, {}, false
  for i, line in ipairs(block.lines) do
    local command = line:match(block.language == "console" and "^%$ (.*)" or "^%s*([^#%s].*)")
    if continued then
      commands[#commands].text = commands[#commands].text .. "\n" .. line
    elseif command then
      commands[#commands + 1] = { text = command, line = block.first + i - 1 }
    else
      output[#output + 1] = line
    end
    continued = (continued or command) and line:find "\\$"
  end
  return commands, block.language == "console" and table.concat(output, "\n") or nil
end

local function whole(block)
  return { text = table.concat(block.lines, "\n"), line = block.first, file = block.file }
end

---What the `-->` comments say that it prints, in order.
local function printed_by(script)
  local parts = {}
  for _, example in ipairs(script) do
    for text in example.text:gmatch "%-%-> ([^\n]*)" do
      parts[#parts + 1] = text
    end
  end
  return #parts > 0 and "...\n" .. table.concat(parts, "\n...\n") .. "\n..." or nil
end

local function apply_rules(example, rules, used)
  local typed = example.text
  for _, rule in ipairs(rules) do
    if typed:find(rule[1], 1, true) then
      used[rule] = true
      local from, to = example.text:find(rule[1], 1, true)
      if rule.becomes and from then
        example.text = example.text:sub(1, from - 1) .. rule.becomes .. example.text:sub(to + 1)
        example.change = rule.because
      end
      example.skip = example.skip or not rule.becomes and not rule.needs and rule.because or nil
      example.needs = tables.join(example.needs or {}, { rule.needs })
    end
  end
end

local function steps_of(page, setup)
  local steps, saved, script = {}, {}, { is_lua = true }
  for _, block in ipairs(page.blocks) do
    if block.file then
      saved[#saved + 1] = whole(block)
    elseif block.language == "lua" then
      script[#script + 1] = whole(block)
    elseif block.language == "sh" or block.language == "console" then
      local commands, output = commands_of(block)
      steps[#steps + 1] = tables.merge(commands, { output = output })
    end
  end
  if #script > 0 then
    table.insert(steps, 1, tables.merge(script, { output = printed_by(script) }))
  end
  if setup.further then
    steps[#steps + 1] = { { text = setup.further, line = saved[#saved].line, is_further = true } }
  end
  return steps, saved
end

local function check_blocks(page, complain)
  for _, block in ipairs(page.blocks) do
    if not tables.find(LANGUAGES, block.language) then
      complain(block.first - 1, "a fence must name one of " .. table.concat(LANGUAGES, ", "))
    elseif block.language == "c" and not block.file then
      complain(block.first - 1, "a C block needs file=NAME, and a command that builds it")
    elseif block.language == "console" and not (block.lines[1] or ""):find "^%$ " then
      complain(block.first, "a transcript starts with '$ ' and a command")
    end
  end
  for number, line in ipairs(page.prose) do
    if line:find "^    " and page.prose[number - 1] == "" then
      complain(number, "indented code is never run; give it a fence")
    end
  end
end

---A plan has `steps`, each a list of examples that run as one process, with perhaps the `output` to
---expect; `saved`, the blocks that become files, each with the example that is its `user`; and `problems`.
function examples.plan(page, setup)
  local plan, used = { problems = {} }, {}
  local function complain(line, problem)
    table.insert(plan.problems, ("%s:%d: %s"):format(page.path, line, problem))
  end
  check_blocks(page, complain)
  plan.steps, plan.saved = steps_of(page, setup)
  local all = tables.join(table.unpack(plan.steps))
  for _, example in ipairs(all) do
    apply_rules(example, setup, used)
  end
  for _, rule in ipairs(setup) do
    if not used[rule] then
      complain(1, ("no example has '%s', which its rule in setups.lua is for"):format(rule[1]))
    end
  end
  for _, block in ipairs(plan.saved) do
    block.user = tables.keep(all, function(example)
      return example.text:find(block.file, 1, true)
    end)[1]
    if not block.user then
      complain(block.line, "no example uses " .. block.file)
    end
  end
  return plan
end

---Whether this is the expected output, in which `...` stands for anything and two spaces for a tab.
---On a line of its own, `...` stands for any number of whole lines.
function examples.is_output(expected, output)
  local pattern = expected:gsub("%s+$", ""):gsub("%p", "%%%0"):gsub("%%%.%%%.%%%.", ".-")
  pattern = pattern:gsub(LINE_START .. "%.%-\n", { [".-\n"] = ".-" .. LINE_START })
  return (output:gsub("\t", "  "):gsub(" +\n", "\n") .. "\n"):find("^" .. pattern .. "%s*$") ~= nil
end

return examples
