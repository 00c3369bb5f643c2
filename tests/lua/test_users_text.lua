-- Users' text stays text: each awkward string comes back as typed from every file that gpux writes,
-- or is refused by name, and none of them runs. test_report.lua does the same in a browser.
local Project = require "project"
local core = require "gpux.core"
local csv = require "gpux.columns.csv"
local dotted = require "gpux.columns.dotted"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local json = require "gpux.base.json"
local literal = require "gpux.base.literal"
local lu = require "luaunit"
local profile_text = require "gpux.observe.profile_text"
local tables = require "gpux.base.tables"

local T = {}

local LOST = "\u{FFFD}"

-- The text, and what differs from it: `utf8` where only Unicode can stand, `csv`, on a `terminal`, and as
-- its last line in a `figure`.
local CASES = {
  { [[it's "so", ''twice'']] },
  { "</script><!-- <b>&amp; &#x41; &#xZ ]]>" },
  { "$(touch marker) ${HOME};touch marker" },
  { "`touch marker` !` @data @{x}" },
  { "%s %n %1 100% %a %j {{csv}}" },
  { [[a\b \n \134 \U+221E \\]] },
  { "x_1^{2} ~a&b #3 [y] *z* |" },
  { "__init__ a--b,,c" },
  { "=1+1" },
  { " @SUM(1)" },
  { "'=quoted" },
  { "--help" },
  { "a.b..c" },
  { "../up" },
  { "é日本😀" },
  { "\u{FFFF}", figure = LOST },
  { "two\n#SBATCH --x", figure = "#SBATCH --x", terminal = "two\\n#SBATCH --x" },
  { "a\r\nb\tc", figure = "b c", terminal = "a\\r\\nb\\tc" },
  { "\27[2J\u{9B}x", figure = " [2J\u{9B}x", terminal = "\\x1B[2J\\xC2\\x9Bx" },
  { "zero\0.svg", csv = "zero" .. LOST .. ".svg", figure = "zero .svg", terminal = "zero\\x00.svg" },
  { "caf\xE9\xED\xB3\xA9", utf8 = "caf" .. LOST:rep(4), terminal = "caf\\xE9\\xED\\xB3\\xA9" },
  { "long" .. (" "):rep(20000) .. "end", is_long = true },
}

---Each case's text as the first of these kinds that it has, or else as typed.
local function texts(kind, other_kind)
  return tables.map(CASES, function(case)
    return case[kind or 1] or case[other_kind or 1] or case[1]
  end)
end

local function field(list, name)
  return tables.map(list, function(item)
    return item[name]
  end)
end

local function assert_nothing_ran()
  lu.assertFalse(files.exists "marker")
  lu.assertEquals(select(2, helpers.shell "find . -name marker"), "")
end

local made

---A row for each case, which is its workload's name, its `note`, and the name of its metric that is 7.
local function study()
  local workloads = tables.map(texts(), function(text)
    return gpux.workload {
      name = text,
      run = function()
        return { note = text, [text] = 7, one = 1 }
      end,
    }
  end)
  helpers.capture(function()
    made = made or gpux.sweep { name = "users_text", arch = helpers.small, workloads = workloads }
  end)
  return made
end

---The rows whose case passes the test.
local function rows_where(accepts)
  return study():filter(function(row)
    return accepts(CASES[tables.find(study().rows, row)])
  end)
end

local function is_short(case)
  return not case.is_long
end

function T.test_a_stored_study_keeps_every_byte()
  local loaded = gpux.load(study().folder)
  lu.assertNotNil(utf8.len(files.read(loaded.folder .. "/manifest.json")))
  for i, text in ipairs(texts()) do
    local row = loaded.rows[i]
    lu.assertEquals({ row.workload, row.result.metrics.note, row.result.metrics[text] }, { text, text, 7 })
    lu.assertEquals(loaded.manifest.workloads[text].name, text)
  end
end

function T.test_csv_has_no_formula_and_reads_back()
  local text = files.read(study().csv)
  for _, cells in ipairs(csv.read(text)) do
    for _, cell in ipairs(cells) do
      lu.assertNil(cell:find "^%s*[=+@-]", cell)
    end
  end
  local project = Project.new()
  project:write("results.csv", text)
  local rows, expected = gpux.load(project.folder).rows, texts("csv", "utf8")
  for i, row in ipairs(rows) do
    local typed = expected[i]:gsub("\r\n", "\n") -- a file's line ends are mended as it is read
    lu.assertEquals({ row.workload, row.result.metrics.note }, { typed, typed })
  end
  lu.assertEquals(#rows, #CASES)
end

function T.test_json_is_unicode_and_has_a_column_for_every_name()
  local text = files.read(study():export "all.json")
  lu.assertNotNil(utf8.len(text))
  local rows = json.decode(text)
  for i, expected in ipairs(texts "utf8") do
    lu.assertEquals({ rows[i].workload, rows[i]["metrics." .. expected] }, { expected, 7 })
  end
end

function T.test_keys_that_are_numbers_or_have_dots_fill_their_columns()
  local project = Project.new [[
local work = tiny(function() return { [0] = 1, [0.5] = 2, [true] = 3, ["a.b"] = 4, a = 5, c = { ["d.e"] = false } } end)
gpux.sweep({ name = "s", arch = small, workloads = work }):export("t.json")]]
  project:run()
  local expected = { ["0"] = "1", ["0.5"] = "2", ["true"] = "3", ["a.b"] = "4", a = "5", ["c.d.e"] = "false" }
  local names, cells = table.unpack(csv.read(project:read "results/s/results.csv"))
  for name, value in pairs(expected) do
    lu.assertEquals(cells[tables.find(names, "metrics.value." .. name)], value, name)
  end
  -- Earlier releases left such cells empty.
  project:edit("results/s/results.csv", ",1,2,5,4,false,3,", ",,,5,,,,")
  lu.assertStrContains(project:run "verify results/s", "the column metrics.value.a.b is new")
  project:edit("results/s/results.csv", ",,,5,,,,", ",,,6,,,,")
  lu.assertEquals(project:gpux "verify results/s", 1)
  os.remove(project:path "results/s/manifest.json")
  lu.assertEquals(gpux.load(project:path "results/s").rows[1].result.metrics.value.a, 6)
end

function T.test_a_key_with_more_digits_than_its_name_has_its_value()
  local thirds = { share = { [1 / 3] = 2 } }
  lu.assertEquals(dotted.get(thirds, dotted.names({ thirds }, "")[1]), 2)
end

function T.test_a_list_with_gaps_stays_a_list_in_json()
  lu.assertEquals(json.encode { 5, 6, nil, 7 }, "[5,6,null,7]")
  lu.assertEquals(json.encode { [0] = 5, 6 }, '{"0":5,"1":6}')
end

function T.test_a_terminal_gets_a_line_a_row_and_no_command()
  local output = helpers.capture(function()
    study():print { "one" }
  end)
  local next_line = output:match("^[^\n]*\n%-+\n(.*)"):gmatch "[^\n]+"
  for _, expected in ipairs(texts "terminal") do
    lu.assertEquals(next_line():match "^.*[^ 1]1?", expected)
  end
  local project = Project.new [[
gpux.sweep { name = "s", arch = small, workloads = tiny(function() error("a\27[2J\nb", 0) end) }]]
  lu.assertStrContains(select(3, project:gpux "s.lua"), "tiny: a\\x1B[2J\nb\n")
end

-- CommonMark: a backslash makes any punctuation plain, and an underscore within a word is plain anyway.
function T.test_markdown_has_no_markup()
  local next_line = files.read(study():export("t.md", { "one" })):match("^.-\n.-\n(.*)"):gmatch "[^\n]+"
  for _, expected in ipairs(texts "utf8") do
    local cell = next_line():match "^| (.*) | 1 |$"
    lu.assertNil(cell:gsub("\\%p", " "):gsub("%w_+", ""):find "[\\`*_|<>&~$[%]]", cell)
    lu.assertEquals(cell:gsub("\\(%p)", "%1"), (expected:gsub("%c", " ")))
  end
end

function T.test_latex_sets_each_character()
  helpers.skip_without "pdflatex"
  helpers.skip_without "pdftotext"
  local some = rows_where(function(case)
    return is_short(case) and not case[1]:find "[^ -~]"
  end)
  some:export(helpers.scratch .. "/text.tex", { "one" })
  helpers.write("all.tex", [[\documentclass{article}\usepackage{booktabs}\begin{document}\input{text}\end{document}]])
  local status, output = helpers.shell "pdflatex -halt-on-error all.tex </dev/null && pdftotext -raw all.pdf -"
  lu.assertEquals(status, 0, output)
  -- The default fonts curl an apostrophe, and draw _, ^ and ~ as a rule and as accents.
  local function letters(text)
    return (text:gsub("’", "'"):gsub("ˆ", ""):gsub("˜", ""):gsub("[%s_^~]", ""))
  end
  for _, text in ipairs(field(some.rows, "workload")) do
    lu.assertStrContains(letters(output), letters(text))
  end
end

local ENTITIES = { lt = "<", gt = ">", amp = "&" }

function T.test_a_figure_is_xml_that_shows_the_text()
  local path = rows_where(is_short):plot { kind = "bar", x = "one", y = "one", series = "note", width = "page" }
  local svg, shown = files.read(path), {}
  lu.assertNil(svg:find "&#x" or svg:find "]]>")
  for text in svg:gmatch "<text[^>]*>(.-)</text>" do
    shown[text:gsub("<[^>]*>", ""):gsub("&(%a+);", ENTITIES)] = true
  end
  for _, case in ipairs(tables.keep(CASES, is_short)) do
    lu.assertTrue(shown[(case.figure or case.utf8 or case[1]):match "^ *(.*)"], case[1])
  end
  study():plot { kind = "bar", x = "note", y = "one", width = "page" }
  assert_nothing_ran()
  helpers.skip_without "xmllint"
  lu.assertEquals({ helpers.shell("xmllint --noout " .. study().folder .. "/*.svg") }, { 0, "", "" })
end

function T.test_a_file_gets_its_name_or_is_refused()
  local one, folder = study():filter { workload = "=1+1" }, helpers.scratch .. "/names/within/"
  local names = ""
  for _, case in ipairs(CASES) do
    local path, problem = folder .. case[1], case.is_long and "name too long" or case[1]:find "%z" and "zero byte"
    if problem then
      helpers.fails(function()
        one:export(path .. ".md", { "one" })
      end, problem)
    else
      lu.assertStrContains(files.read(one:export(path .. ".md", { "one" })), "=1+1")
      names = names .. (case[1]:find "/" and "" or case[1])
    end
  end
  lu.assertNil(tables.find(files.list(folder), "zero"))
  -- The script beside a figure must find its data, and draw the same file again.
  for _, name in ipairs { names:sub(1, #names // 2), names:sub(#names // 2 + 1) } do
    local path = one:plot { x = "one", y = "one", file = folder .. name .. ".svg" }
    os.remove(path)
    lu.assertEquals(helpers.shell "cd names/within && gnuplot ./*.gp && rm ./*.gp", 0)
    lu.assertTrue(files.exists(path))
  end
  assert_nothing_ran()
end

function T.test_names_that_collide_stay_apart()
  local one, long = study():filter { workload = "=1+1" }, ("y"):rep(300)
  local paths = {}
  for _, x in ipairs { "a b", "a/b", "a_b_2", long .. 1, long .. 2 } do
    one:add(x, function()
      return 1
    end)
    paths[one:plot { x = x, y = "one" }] = true
    one.rows[1][x] = nil
  end
  lu.assertEquals(#tables.sorted_keys(paths), 5)
  for _, folder in ipairs { "first", "second" } do
    one:plot { x = "one", y = "one", file = folder .. "/same.svg", title = folder }
  end
  lu.assertEquals(select(2, files.read(one.folder .. "/report.html"):gsub('data%-file="same.svg"', "")), 2)
  helpers.fails(function()
    one:export "absent/../results.csv"
  end, "the study's own file")
  local project = Project.new [[
local archs = { small:with { name = "a" }, small:with { name = "a#2" }, small:with { name = "a" } }
for _, row in ipairs(gpux.sweep({ name = "s", arch = archs, workloads = tiny(function() end) }).rows) do
  print(row.arch)
end]]
  lu.assertEquals(project:run(), "a\na#2\na#3")
end

function T.test_a_timeline_keeps_its_names()
  local name, path = [["\</script>%s]] .. "\xE9", helpers.scratch .. "/timeline.json"
  gpux.run(helpers.small:with { name = name }, gpux.workload("vecadd"):with { n = 32 }, { timeline = { file = path } })
  local first = json.decode(files.read(path)).traceEvents[1]
  lu.assertEquals(first.args.name, name:sub(1, -2) .. LOST .. " (1 us = 1 cycle)")
end

function T.test_a_profile_shows_the_names_in_ptx_as_text()
  helpers.write("odd\27[2J.cu", "x\27[2J" .. (" "):rep(1 << 20) .. "y")
  local text = [[
.version 7.0
.target sm_70
.address_size 64
.file 1 "%s/odd\27[2J.cu"
.file 2 "gone\27[2J.cu"
.visible .entry k() {
.loc 1 1 1
bar.sync 0;
.loc 2 1 1
ret;
}]]
  local gpu <close> = gpux.device(helpers.small)
  local kernel = gpux.ptx({ text = text:gsub("\\27", "\27"):format(helpers.scratch) }):kernel "k"
  local r = gpu:launch(kernel, { grid = 1, block = 1, profile = true, pipeline = true, code = "ptx" })
  local shown = table.concat(profile_text(r.profile), "\n") .. r.pipeline
  lu.assertNil(shown:find "\27")
  lu.assertStrContains(shown, "odd\\x1B[2J.cu")
  lu.assertStrContains(shown, "gone\\x1B[2J.cu has no such lines")
end

function T.test_a_stored_study_of_another_shape_is_refused()
  local project = Project.new()
  for _, case in ipairs {
    { { axes = { 1 } }, "'axes.1' is a number" },
    { { archs = { a = "b" } }, "'archs.a' is a string" },
    { { script = { path = true } }, "'script.path' is a boolean" },
    { {}, "it lacks 'rows.1.point'" },
  } do
    local rows = 'return {{arch="a",workload="w",status="ok"}}\n'
    local manifest = tables.merge(study().manifest, { files = { ["results.lua"] = core.hash(rows) } }, case[1])
    project:write("manifest.json", json.encode(manifest))
    project:write("results.lua", rows)
    helpers.fails(function()
      gpux.load(project.folder)
    end, "is damaged: " .. case[2])
  end
end

-- What a command line can hold.
local WORDS = tables.keep(texts(), function(text)
  return not text:find "%z"
end)

local function shell_words(words)
  return table.concat(tables.map(words, files.shell_quote), " ")
end

local NAME = "-it's `touch marker` %j\\ caf\xE9"

local ECHO = ([[
local work = tiny(function() return { ["a\rb"] = table.concat(arg, "|") } end)
local study = gpux.sweep { name = %q, arch = small, workloads = work, slurm = { account = "007", options = { ... } } }
io.write(study.rows[1].result.metrics.value["a\rb"]) -- %s
]]):format(NAME, "caf\xE9")

function T.test_verify_runs_the_script_as_it_was_run()
  local project = Project.new(ECHO)
  local script, folder = "$(touch marker) caf\xE9.lua", files.shell_quote("results/" .. NAME)
  os.rename(project:path "s.lua", project:path(script))
  lu.assertEquals(project:run(shell_words(tables.join({ script }, WORDS))), table.concat(WORDS, "|"))
  lu.assertStrMatches(project:run("verify " .. folder), "[^\n]*: reproduced; all 1 points give the same results%.")
  os.remove(project:path(script))
  lu.assertNotStrContains(project:run("verify " .. folder), "Changed")
  assert_nothing_ran()
end

-- It notes its arguments, and runs the last as the job's one task.
local SBATCH = [[
#!/bin/sh
printf '%s\0' "$@" >arguments
for script; do :; done
SLURM_ARRAY_TASK_ID=0 sh "$script" && echo 1
]]

function T.test_sbatch_and_its_script_get_each_word_whole()
  local project = Project.new(ECHO)
  project:write("bin/sbatch", SBATCH)
  project:write("bin/scontrol", "#!/bin/sh\n")
  project:write("bin/squeue", "#!/bin/sh\n")
  local run = 'chmod +x bin/*; PATH="$PWD/bin:$PATH" "$GPUX" --slurm '
  local status, output, errors = project:shell(run .. "s.lua " .. shell_words(WORDS))
  lu.assertEquals({ status, output }, { 0, table.concat(WORDS, "|") }, errors)
  lu.assertStrContains(project:read "arguments", table.concat(WORDS, "\0") .. "\0--parsable\0")
  lu.assertStrContains(project:read "arguments", "\0--account=007\0")
  project:edit("s.lua", '"007"', literal.encode "a\0b")
  lu.assertStrContains(select(3, project:shell(run .. "--fresh s.lua")), "cannot hold a zero byte")
  assert_nothing_ran()
end

return T
