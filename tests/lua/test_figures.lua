-- Figures: their data against the rows, their sizes, their text and their errors.
local figure = require "gpux.figure"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lfs = require "lfs"
local lu = require "luaunit"
local style = require "gpux.figure.style"
local tables = require "gpux.base.tables"

local T = {}

local WARPS = "sm.max_warps"

local function quietly(action, ...)
  local arguments, made = { ... }, nil
  local _, errors = helpers.capture(function()
    made = action(table.unpack(arguments))
  end)
  return made, errors
end

local simulated

---With 4 warps, no block of 256 threads fits.
local function real()
  simulated = simulated
    or quietly(gpux.sweep, {
      name = "figures_real",
      arch = helpers.small,
      workloads = {
        gpux.workload("vecadd"):with { n = 4096 },
        gpux.workload("sgemm"):with { n = 32 },
        gpux.workload("triad"):with { n = 4096 },
        gpux.workload("fma_chain"):with { n = 512, fmas = 64 },
        gpux.workload("reduce"):with { n = 2048 },
      },
      vary = { [WARPS] = { 4, 8, 32 } },
    })
  return simulated
end

---A study whose rows have these metrics, with `workload.i` as the axis.
local function invented(list)
  local given = gpux.workload {
    name = "given",
    params = { i = 1 },
    run = function(_, p)
      return list[p.i]
    end,
  }
  local indices = tables.map(list, function(_, i)
    return i
  end)
  local spec = { name = "figures", arch = helpers.small, workloads = { given }, vary = { ["workload.i"] = indices } }
  return (quietly(gpux.sweep, spec))
end

---The numbers of the figure's data file, by panel and line. NaN stays a word, so that it compares equal.
local function data(path)
  local blocks = {}
  for block in (files.read((path:gsub("%w+$", "dat"))) .. "\n\n"):gmatch "(.-)\n\n\n" do
    local lines = {}
    for line in block:gsub("#[^\n]*", ""):gmatch "[^\n]+" do
      lines[#lines + 1] = {}
      for cell in line:gmatch "%S+" do
        table.insert(lines[#lines], tonumber(cell) or cell)
      end
    end
    blocks[#blocks + 1] = lines
  end
  return blocks
end

local function texts(path)
  local found = {}
  for text in files.read(path):gmatch "<text>(.-)</text>" do
    found[#found + 1] = text:gsub("<[^>]*>", ""):gsub("&lt;", "<"):gsub("&amp;", "&")
  end
  return found
end

local function shows(path, text)
  return tables.find(texts(path), text) ~= nil
end

---The heights of the SVG's boxes of one colour, in the order drawn.
local function box_heights(path, colour)
  local rgb = ("rgb(%3d, %3d, %3d)"):format(
    tonumber(colour:sub(2, 3), 16),
    tonumber(colour:sub(4, 5), 16),
    tonumber(colour:sub(6), 16)
  )
  local heights = {}
  for fill, points in files.read(path):gmatch "<polygon fill = '(.-)'.-points = '(.-)'" do
    local least, most = math.huge, -math.huge
    for y in points:gmatch ",([%d.]+)" do
      least, most = math.min(least, tonumber(y)), math.max(most, tonumber(y))
    end
    heights[#heights + 1] = fill == rgb and most - least or nil
  end
  return heights
end

local EVERY_KIND = {
  { kind = "line", x = "workload", y = "ipc" },
  { kind = "bar", x = "workload", y = "ipc" },
  { kind = "stacked", x = "workload" },
  { kind = "heatmap", x = "workload", y = "arch", z = "ipc" },
  { kind = "scatter", x = "cycles", y = "ipc", label = "workload" },
  { kind = "pareto", x = "cycles", y = "ipc", series = "workload" },
  { kind = "roofline", flops = false },
}

function T.test_lines_and_bars_have_a_gap_for_what_is_not_finite()
  local study = invented { { v = 2 }, { v = 0 / 0 }, { v = -1.5 }, { v = 1 / 0 }, {} }
  for _, kind in ipairs { "line", "bar" } do
    local path = study:plot { kind = kind, x = "workload.i", y = "v" }
    lu.assertEquals(data(path), { { { 1, 2 }, { 2, "NaN" }, { 3, -1.5 }, { 4, "NaN" }, { 5, "NaN" } } })
    lu.assertEquals(shows(path, "no value"), kind == "bar")
  end
end

function T.test_a_scatters_diagonal_has_the_same_range_on_both_axes()
  local study = invented { { v = 10, w = 20 }, { v = 11, w = 90 } }
  local function script(diagonal)
    return files.read((study:plot({ kind = "scatter", x = "v", y = "w", diagonal = diagonal }):gsub("svg$", "gp")))
  end
  local with = script(true)
  lu.assertEquals(assert(with:match "xrange (%b[])"), with:match "yrange (%b[])")
  lu.assertStrContains(with, "x with lines")
  lu.assertNotStrContains(script(false), "x with lines")
end

function T.test_connect_draws_a_line_across_a_gap()
  local study = invented { { v = 2 }, {}, { v = 3 } }
  local function segments(connect)
    local path = study:plot { x = "workload.i", y = "v", connect = connect }
    return select(2, files.read(path):gsub(" ?L[%d.]+,[%d.]+", ""))
  end
  lu.assertTrue(segments(true) > segments(false))
end

function T.test_a_speedup_has_a_line_at_1_and_a_cut_bar_shows_its_value()
  local study = invented { { speedup = 0.5, v = 0.5 }, { speedup = 7.25, v = 7.25 } }
  local function rules(y)
    local path = study:plot { kind = "bar", x = "workload.i", y = y, yrange = { 0, 2 } }
    lu.assertTrue(shows(path, "7.25"))
    return select(2, files.read((path:gsub("svg$", "gp"))):gsub("set arrow from", ""))
  end
  lu.assertEquals({ rules "speedup", rules "v" }, { 1, 0 })
end

function T.test_stacks_are_the_states_shares_or_cycles_per_instruction()
  local study = real():filter { workload = "sgemm" }
  for per, whole in pairs { total = "warp_cycles", instruction = "warp_instructions" } do
    local path = study:plot { kind = "stacked", x = WARPS, per = per }
    local lines, r = data(path)[1], study.rows[3].result
    local heading = files.read((path:gsub("svg$", "dat"))):match "[^\n]*"
    local column, sum = 1, 0
    for state in heading:gmatch "'states%.([%w_]+)'" do
      column = column + 1
      lu.assertEquals({ lines[1][column], lines[3][column] }, { "NaN", r.states[state] / r[whole] })
      sum = sum + lines[3][column]
    end
    lu.assertAlmostEquals(sum, r.warp_cycles / r[whole], 1e-9)
    lu.assertTrue(shows(path, "barrier") and shows(path, "infeasible"))
    lu.assertFalse(shows(path, "membar"))
  end
end

function T.test_a_state_keeps_its_colour_and_a_new_one_is_drawn()
  local function colour_of_barrier(states)
    local study = invented { {} }
    study.rows[1].result.states = states
    local path = study:plot { kind = "stacked", x = "workload" }
    lu.assertEquals(shows(path, "dozing"), states.dozing ~= nil)
    return files.read((path:gsub("svg$", "gp"))):match 'fillcolor rgb "(#%x+)"[^\n]*\nset label "barrier"'
  end
  local alone = colour_of_barrier { barrier = 1 }
  lu.assertNotNil(alone)
  lu.assertEquals(colour_of_barrier { selected = 3, wait = 2, barrier = 1, dozing = 1 }, alone)
end

function T.test_the_boxes_of_a_stack_are_as_high_as_its_values()
  local study = invented { { a = 1, b = -2 }, { a = 0 / 0, b = 1 }, { a = 3, b = 0 }, { a = 2, b = 4 } }
  local path = study:plot { kind = "stacked", x = "workload.i", y = { "a", "b" } }
  local a, b = box_heights(path, style.colour(1)), box_heights(path, style.colour(2))
  lu.assertEquals({ #a, #b }, { 3 + 1, 2 + 1 }) -- the last is the key's
  lu.assertAlmostEquals({ a[2] / a[1], a[3] / a[1], b[1] / a[1], b[2] / a[1] }, { 3, 2, 2, 4 }, 0.01)
end

function T.test_a_heat_map_has_a_cell_for_each_row_with_a_value()
  local study =
    invented { { a = 8, b = 1, v = 0.5 }, { a = 2, b = 1, v = 12345 }, { a = 8, b = 3 }, { a = 2, b = 3, v = 7 } }
  local path = study:plot { kind = "heat_map", x = "a", y = "b", value = "v", zlabel = "worth" }
  lu.assertEquals(data(path), { { { 2, 1, 0.5 }, { 1, 1, 12345 }, { 2, 2, "NaN" }, { 1, 2, 7 } } })
  lu.assertTrue(shows(path, "0.500") and shows(path, "12.3k") and shows(path, "worth"))
  lu.assertEquals(#box_heights(path, style.RAMP[#style.RAMP]), 1)
  local script = files.read((path:gsub("svg$", "gp")))
  lu.assertStrContains(script:match 'label "0.500"[^\n]*', "#FFFFFF")
  lu.assertStrContains(script:match 'label "12.3k"[^\n]*', "#000000")
end

function T.test_a_pareto_front_follows_the_directions()
  local study = invented {
    { a = 3, b = 5, time = 5, name = "best" },
    { a = 2, b = 1, time = 1, name = "poor" },
    { a = 1, b = 2, time = 2, name = "cheap" },
    { a = 4, b = 4, time = 4, name = "dear" },
    { a = 0, b = 1 / 0, time = 0 / 0, name = "broken" },
  }
  local function front(spec)
    local path = study:plot(tables.merge({ kind = "pareto", x = "a", y = "b" }, spec))
    return tables.map(
      tables.keep(data(path)[1], function(line)
        return line[4] == 1
      end),
      function(line)
        return line[1]
      end
    ),
      path
  end
  lu.assertEquals(front {}, { 1, 3 })
  lu.assertEquals(front { minimize = "b" }, { 1, 2 })
  lu.assertEquals(front { y = "time" }, { 1, 2 })
  lu.assertEquals(front { maximize = { "a", "b" } }, { 3, 4 })
  local _, path = front { label = "name", mark = { name = "dear" }, marklabel = "today" }
  lu.assertEquals(data(path)[1][4], { 4, 4, 1, 0, 1 })
  lu.assertTrue(shows(path, "cheap") and shows(path, "today") and shows(path, "a (lower is better)"))
  lu.assertFalse(shows(path, "poor"))
end

function T.test_each_workload_has_its_own_front()
  lu.assertEquals(#data(real():plot { kind = "pareto", x = WARPS, y = "cycles" }), 5)
end

function T.test_a_roofline_places_flops_under_the_archs_roofs()
  local study = real():filter { [WARPS] = 32, workload = { "vecadd", "sgemm", "triad", "fma_chain" } }
  local path, arch = study:plot { kind = "roofline" }, helpers.small
  local flops = { 4096, 2 * 32 ^ 3, 2 * 4096, 512 * (2 * 64 + 1) }
  for i, line in ipairs(data(path)[1]) do
    local r = study.rows[i].result
    lu.assertEquals(line[1], i == 4 and "inf" or flops[i] / (r.dram.read_bytes + r.dram.write_bytes))
    lu.assertAlmostEquals(line[2], flops[i] / r.cycles * arch.clock / 1e9, 1e-9)
    lu.assertTrue(shows(path, study.rows[i].workload))
  end
  for _, text in ipairs {
    ("FP32 %.3g GFLOP/s"):format(arch.totals.fp32_flops / 1e9),
    ("FP64 %.3g GFLOP/s"):format(arch.totals.fp64_flops / 1e9),
    ("DRAM %.3g GB/s"):format(arch.dram.bandwidth / 1e9),
    "∞",
  } do
    lu.assertTrue(shows(path, text), text)
  end
end

function T.test_without_flops_a_roofline_counts_instructions_and_says_so()
  local study = real():filter { [WARPS] = 32 }
  local path, errors = quietly(study.plot, study, { kind = "roofline" })
  local r = study.rows[5].result
  lu.assertStrContains(errors, "no flops from reduce")
  lu.assertTrue(shows(path, "thread instructions per DRAM byte"))
  lu.assertEquals(data(path)[1][5][1], r.thread_instructions / (r.dram.read_bytes + r.dram.write_bytes))
  lu.assertEquals(#data((quietly(study.plot, study, { kind = "roofline", flops = "flops" })))[1], 4)
end

function T.test_workloads_count_their_flops()
  local function run(name, params)
    return gpux.run(helpers.small, gpux.workload(name):with(params))
  end
  lu.assertEquals(run("stencil", { n = 10 }).metrics.flops, 8 * 8 * (4 + 2))
  local spmv = run("spmv", { n = 64 }).metrics
  lu.assertEquals(spmv.flops, 2 * spmv.nonzeros)
  -- The one pixel is -2 - 1.5i, which passes the first test, takes a step and fails the second.
  lu.assertEquals(run("mandelbrot", { n = 1 }).metrics.flops, 2 * 2 + 3 + 7 + 3)
end

function T.test_sizes_are_those_of_a_paper()
  local study = real():filter { workload = "vecadd" }
  local function size(spec)
    local svg = files.read(study:plot(tables.merge({ x = WARPS, y = "ipc" }, spec)))
    return { svg:match '<svg width="(.-)" height="(.-)"%s+viewBox=' }
  end
  lu.assertEquals(size({})[1], "3.33in")
  lu.assertEquals(size({ x = "workload", panels = WARPS })[1], "7in")
  lu.assertEquals(size { width = "page", height = 1.5 }, { "7in", "1.5in" })
  lu.assertEquals(
    { (">I4I4"):unpack(files.read(study:plot { x = WARPS, y = "ipc", height = 2, file = "a.png" }), 17) },
    { 999, 600, 25 }
  )

  helpers.skip_without "pdfinfo"
  local path = files.shell_quote(study:plot { x = WARPS, y = "ipc", height = 1.73, file = "sized.pdf" })
  local _, info, errors = helpers.shell(("pdfinfo %s && pdffonts %s"):format(path, path))
  lu.assertEquals(errors, "")
  lu.assertStrContains(info, "239.76 x 124.56 pts")
  lu.assertStrMatches(info:match "%-\n(.*)", "[^\n]* yes +yes +yes [^\n]*\n")
  lu.assertNotStrContains(info, "CreationDate")
end

---The words of a PDF as poppler finds them: each is on the page, and none covers another.
local function check_words(path)
  local _, boxes = helpers.shell(("pdftotext -bbox %s -"):format(files.shell_quote(path)))
  local width, height = boxes:match '<page width="(.-)" height="(.-)"'
  local words = {}
  for left, top, right, bottom, text in boxes:gmatch 'xMin="(.-)" yMin="(.-)" xMax="(.-)" yMax="(.-)">(.-)<' do
    -- A box is taller than its letters.
    local word = { left + 0.8, top + 0.8, right - 0.8, bottom - 0.8, text = text }
    lu.assertTrue(word[1] > 0 and word[2] > 0 and word[3] < width + 0 and word[4] < height + 0, text)
    for _, other in ipairs(words) do
      local overlaps = word[1] < other[3] and other[1] < word[3] and word[2] < other[4] and other[2] < word[4]
      lu.assertFalse(overlaps, text .. " covers " .. other.text)
    end
    words[#words + 1] = word
  end
  lu.assertTrue(#words > 10)
end

function T.test_long_and_many_labels_neither_overlap_nor_leave_the_page()
  helpers.skip_without "pdftotext"
  local long, list = "a_name_that_goes_on_and_on_and_on_for_a_while_", {}
  for i = 0, 29 do
    list[i + 1] = { a = long .. i % 2, b = long .. i // 2, n = i, v = (i - 9) * 1e5, w = i % 7 }
  end
  local study = invented(list)
  for _, spec in ipairs {
    { kind = "bar", x = "a", y = "v", series = "b" },
    { kind = "bar", x = "b", y = "v", series = "a" },
    { kind = "line", x = "a", y = "v", panels = "b" },
    { kind = "stacked", x = "b", y = { "v", "w" }, series = "a", width = "page" },
    { kind = "heatmap", x = "a", y = "b", z = "v", zlabel = long:rep(2) },
    { kind = "scatter", x = "w", y = "v", label = "n" },
  } do
    local text = { title = long:rep(3), xlabel = long:rep(2), ylabel = long:rep(2), file = "crowded.pdf" }
    check_words((quietly(study.plot, study, tables.merge(spec, text))))
  end
end

function T.test_every_kind_draws_one_point_and_empty_panels()
  for _, spec in ipairs(EVERY_KIND) do
    local one = real():filter { workload = "vecadd" }
    lu.assertFalse(shows(one:filter({ [WARPS] = 8 }):plot(spec), "no data"), spec.kind)
    local empty = one:filter({ [WARPS] = 4 }):plot(spec)
    lu.assertTrue(shows(empty, "no data") or shows(empty, "infeasible"), spec.kind)
    local blocks = data(one:plot(tables.merge(spec, { panels = WARPS })))
    lu.assertEquals({ #blocks, #blocks[1], #blocks[2] }, { 3, 1, 1 }, spec.kind)
  end
end

function T.test_the_same_study_gives_the_same_bytes_and_the_report_the_same_figure()
  local study = real():filter { [WARPS] = 32 }
  for i, spec in ipairs(EVERY_KIND) do
    local as_pdf = tables.merge(spec, { file = ("%s/same%d/a.pdf"):format(helpers.scratch, i), title = "Title" })
    local path, shown = figure.plot(study, as_pdf)
    local first = files.read(path)
    lu.assertEquals({ shown.title, shown.file }, { "Title", "a.pdf" })
    lu.assertTrue(files.read(study:plot(as_pdf)) == first, spec.kind)
    local as_svg = tables.merge(as_pdf, { file = ("same%d.svg"):format(i) })
    lu.assertTrue(files.read(study:plot(as_svg)) == shown.svg, spec.kind)
  end
  lu.assertEquals(select(2, helpers.shell "ls -A same1"), "a.dat\na.gp\na.pdf\n")
  lu.assertEquals({ helpers.shell "cd same1 && rm a.pdf && gnuplot a.gp && head -c 4 a.pdf" }, { 0, "%PDF", "" })
end

function T.test_a_path_is_known_before_the_figure_is_drawn()
  local study, spec = real():filter { workload = "vecadd" }, { x = WARPS, y = "l1.sectors" }
  for _, name in ipairs { "l1_sectors_by_sm_max_warps.svg", "l1_sectors_by_sm_max_warps_2.svg" } do
    local path = figure.path(study, spec)
    lu.assertEquals(path, study.folder .. "/" .. name)
    lu.assertNil(lfs.attributes(path))
    lu.assertEquals(study:plot(spec), path)
  end
end

function T.test_crowded_settings_are_labelled_at_even_steps()
  for _, case in ipairs {
    { values = { 4, 8, 12, 16, 20, 24, 28, 32, 40, 48, 56, 64 }, shown = "8 16 24 32 40 48 56 64" },
    { values = { 32, 48, 64, 96, 128, 160, 192, 224, 256, 384, 512 }, shown = "128 256 384 512" },
    { values = { 101, 103, 107, 109, 113, 127, 251, 499 }, shown = "100 200 300 400 500" },
    { values = { 4, 8, 16, 24, 28, 32, 48, 56, 64 }, shown = "4 8 16 32 64", logx = true },
  } do
    local study = invented(tables.map(case.values, function(value)
      return { x = value, y = 0 }
    end))
    local path = study:plot { x = "x", y = "y", logx = case.logx or false, width = 2.4, xlabel = "", ylabel = "" }
    lu.assertStrMatches(table.concat(texts(path), " "), " *" .. case.shown .. " 0 0%.%d.*")
  end
end

function T.test_a_series_is_named_by_its_column_unless_that_has_words()
  for name, other in pairs { ["3pt"] = "triad", ["kind 3pt"] = "5pt" } do
    local study = invented { { kind = "3pt", v = 1 }, { kind = other, v = 2 } }
    lu.assertTrue(shows(study:plot { x = "v", y = "v", series = "kind" }, name), name)
  end
end

function T.test_text_stays_text()
  local odd = [['''"`touch pwned`@data a_b^{c} \n 5%s <µ&]]
  local study = invented { { name = odd, v = 1 }, { name = "two\nlines\255", v = 2 } }
  for i, spec in ipairs {
    { kind = "bar", x = "name", y = "v" },
    { kind = "line", x = "v", y = "v", series = "name" },
    { kind = "stacked", x = "v", y = "v", panels = "name" },
    { kind = "scatter", x = "v", y = "v", series = "name", mark = { v = 2 }, marklabel = odd },
    { kind = "heatmap", x = "v", y = "v", z = "v", title = odd },
  } do
    local file = ("%s/text/it's `id` @%d.svg"):format(helpers.scratch, i)
    local path = study:plot(tables.merge(spec, { width = "page", file = file }))
    lu.assertTrue(shows(path, odd), spec.kind)
    lu.assertNotNil(utf8.len(files.read(path)))
    lu.assertEquals(helpers.shell "cd text && rm *.svg && gnuplot *.gp && test ! -e pwned", 0)
    lu.assertTrue(shows(path, odd), spec.kind)
  end
end

function T.test_mistakes_are_named()
  local study = real():filter { workload = "vecadd" }
  for _, case in ipairs {
    { { kind = "heatmop" }, "did you mean 'heatmap'" },
    { { kind = "pie" }, "unknown plot kind 'pie'" },
    { { z = "ipc" }, "a line plot has no 'z'; that is for kind heatmap" },
    { { kind = "bar", logx = true }, "a bar plot has no 'logx'" },
    { { kind = "roofline" }, "a roofline plot has no 'x'" },
    { { titel = "" }, "did you mean 'title'" },
    { { kind = "heatmap" }, "plot: z: got nil" },
    { { width = "wide" }, '"column", "page" or inches' },
    { { height = 0 / 0 }, "plot: height" },
    { { height = 0.5, title = "a\nb" }, "a height of 0.5 in leaves no room" },
    { { yrange = { 2, 1 } }, "yrange must be" },
    { { yrange = { 0, 1 }, logy = true }, "yrange must be above 0" },
    { { x = "workload", series = WARPS, logx = true }, "'workload' has names" },
    { { y = "bottleneck" }, "expected a number" },
    { { file = "a.jpg" }, ".svg, .pdf or .png" },
    { { kind = "stacked", per = "warp" }, "plot: per" },
    { { kind = "stacked", y = "stats" }, "unknown column 'stats'" },
    { { kind = "pareto", minimize = "cycles" }, "'cycles' is neither x nor y" },
    { { kind = "pareto", minimize = "ipc", maximize = "ipc" }, "cannot both" },
    { { kind = "scatter", mark = { cycles = 1 } }, "no row matches mark" },
  } do
    helpers.fails_here(function()
      study:plot(tables.merge({ x = WARPS, y = "ipc" }, case[1])) -- here
    end, case[2])
  end
end

-- Normal sight, then Machado, Oliveira and Fernandes's (2009) protanopia, deuteranopia and tritanopia, on linear RGB.
local SIGHTS = {
  { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } },
  { { 0.152286, 1.052583, -0.204868 }, { 0.114503, 0.786281, 0.099216 }, { -0.003882, -0.048116, 1.051998 } },
  { { 0.367322, 0.860646, -0.227968 }, { 0.280085, 0.672501, 0.047413 }, { -0.011820, 0.042940, 0.968881 } },
  { { 1.255528, -0.076749, -0.178779 }, { -0.078411, 0.930809, 0.147602 }, { 0.004733, 0.691367, 0.303900 } },
}
local XYZ_OVER_WHITE = { { 0.4339, 0.3762, 0.1899 }, { 0.2126, 0.7152, 0.0722 }, { 0.0177, 0.1095, 0.8728 } }

local function lab(colour, sight)
  local function times(matrix, v)
    return tables.map(matrix, function(row)
      return math.min(math.max(row[1] * v[1] + row[2] * v[2] + row[3] * v[3], 0), 1)
    end)
  end
  local linear = tables.map({ colour:match "#(..)(..)(..)" }, function(hex)
    local value = tonumber(hex, 16) / 255
    return value > 0.04045 and ((value + 0.055) / 1.055) ^ 2.4 or value / 12.92
  end)
  local f = tables.map(times(XYZ_OVER_WHITE, times(sight, linear)), function(t)
    return t > 0.008856 and t ^ (1 / 3) or 7.787 * t + 16 / 116
  end)
  return { 116 * f[2] - 16, 500 * (f[1] - f[2]), 200 * (f[2] - f[3]) }
end

function T.test_the_colour_blind_can_tell_the_colours_apart()
  for _, sight in ipairs(SIGHTS) do
    for colours, least in pairs { [style.DOZEN] = 20, [style.COLOURS] = 10 } do
      for i = 1, #colours do
        for j = 1, i - 1 do
          local a, b = lab(colours[i], sight), lab(colours[j], sight)
          local distance = math.sqrt((a[1] - b[1]) ^ 2 + (a[2] - b[2]) ^ 2 + (a[3] - b[3]) ^ 2)
          lu.assertTrue(distance >= least, colours[i] .. " and " .. colours[j])
        end
      end
    end
    for i = 2, #style.RAMP do
      lu.assertTrue(lab(style.RAMP[i], sight)[1] > lab(style.RAMP[i - 1], sight)[1] + 4)
    end
  end
end

return T
