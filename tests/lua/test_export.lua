-- A study's tables, as the programs that they are meant for read them.
local browser = require "browser"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local json = require "gpux.base.json"
local lu = require "luaunit"

local T = {}

local NOTES = { "=1+1", 'a,"b"\nc', "[x] 50% & #_{y}|\\ <b>", "é\255" }

local function study()
  local noted = gpux.workload {
    name = "my_work",
    params = { n = 1 },
    run = function(gpu, p)
      gpux.workload("vecadd").run(gpu, { n = 64, block = p.n > #NOTES and 2048 or 32 })
      return { note = NOTES[p.n], size = 1500 * p.n, share = ({ 0.25, 1 / 3, math.huge, 0 / 0 })[p.n] }
    end,
  }
  local made
  helpers.capture(function()
    made = gpux.sweep {
      name = "export",
      arch = helpers.small,
      workloads = noted,
      vary = { ["workload.n"] = { 1, 2, 3, 4, 5 } },
    }
  end)
  return made
end

function T.test_csv_and_json_have_a_row_a_point_and_added_columns()
  local some = study():filter({ ["workload.n"] = { 1, 5 } }):add("cores", function(_, arch)
    return arch.totals.fp32_cores
  end)
  lu.assertEquals(
    files.read(some:export("some.csv", { "note", "cores" })),
    "arch,workload,workload.n,status,note,cores\nsmall,my_work,1,ok,'=1+1,192\nsmall,my_work,5,infeasible,,\n"
  )
  local rows = json.decode(files.read(some:export "sub/some.json"))
  lu.assertEquals({ #rows, rows[1]["metrics.note"], rows[1].cores, rows[1]["metrics.share"] }, { 2, "=1+1", 192, 0.25 })
  lu.assertEquals({ rows[2].status, rows[2].cycles }, { "infeasible" })
end

function T.test_markdown_and_latex_keep_text_as_text()
  local some = study():filter { ["workload.n"] = { 3, 5 } }
  lu.assertEquals(
    files.read(some:export("t.md", { "size", "note" })),
    "| workload.n | size | note |\n| ---: | ---: | --- |\n"
      .. "| 3 | 4,500 | \\[x\\] 50% \\& #\\_{y}\\|\\\\ \\<b\\> |\n| 5 | infeasible | infeasible |\n"
  )
  lu.assertStrContains(
    files.read(some:export("t.tex", { "size", across = "workload.n" })),
    "{lrr}\n\\toprule\nworkload & 3 & 5 \\\\\n\\midrule\nmy\\_work & 4,500 & infeasible \\\\\n\\bottomrule\n"
  )
end

function T.test_latex_typesets_the_table()
  helpers.skip_without "pdflatex"
  helpers.skip_without "pdftotext"
  study():filter({ ["workload.n"] = { 1, 2, 3 } }):export(helpers.scratch .. "/table.tex", { "note" })
  helpers.write(
    "paper.tex",
    "\\documentclass{article}\\usepackage{booktabs}\\begin{document}\\input{table}\\end{document}"
  )
  local status, output = helpers.shell "pdflatex -halt-on-error paper.tex </dev/null && pdftotext paper.pdf -"
  lu.assertEquals(status, 0, output)
  lu.assertStrContains(output, "[x] 50% & #")
end

function T.test_a_wrong_export_writes_nothing()
  local whole = study()
  local before = files.read(whole.csv)
  for _, case in ipairs {
    { "t.xlsx", nil, ".csv, .json, .md or .tex" },
    { "./results.csv", { "cycles" }, "the study's own file" },
    { "t.csv", { "cycels" }, "did you mean 'cycles'" },
    { "t.csv", { "cycles", across = "workload.n" }, "one row a point" },
  } do
    helpers.fails(function()
      whole:export(case[1], case[2])
    end, case[3])
  end
  lu.assertEquals({ files.read(whole.csv), files.exists(whole.folder .. "/t.csv") }, { before, false })
end

function T.test_pandas_reads_results_csv()
  if helpers.shell "/usr/bin/python3 -c 'import pandas'" ~= 0 then
    lu.skip "pandas is not installed"
  end
  helpers.write(
    "read.py",
    [[
import sys, pandas
t = pandas.read_csv(sys.argv[1])
print(len(t), t["metrics.size"].sum(), t["metrics.share"].tolist()[2:],
      t["cycles"].dtype, ascii(t["metrics.note"][1]))]]
  )
  local _, output, errors = helpers.shell("/usr/bin/python3 read.py " .. study().csv)
  lu.assertEquals(output, "5 15000.0 [inf, nan, nan] float64 'a,\"b\"\\nc'\n", errors)
end

function T.test_r_reads_results_csv()
  helpers.skip_without "Rscript"
  helpers.write(
    "read.R",
    [[
t <- read.csv(commandArgs(TRUE)[1])
cat(nrow(t), sum(t$metrics.size, na.rm = TRUE), t$metrics.share[3:5],
    class(t$l1.hit_rate) != "character", t$metrics.note[2])]]
  )
  local _, output, errors = helpers.shell("Rscript read.R " .. study().csv)
  lu.assertEquals(output, '5 15000 Inf NaN NA TRUE a,"b"\nc', errors)
end

function T.test_the_report_follows_the_studys_figures_and_columns()
  local whole = study()
  for _, file in ipairs { "size.svg", "size.pdf" } do
    whole:plot { x = "workload.n", y = "size", file = file }
  end
  local page = files.read(whole.folder .. "/report.html")
  lu.assertEquals(select(2, page:gsub("<figure ", "")), 1)
  page = files.read(whole:speedup({ baseline = { ["workload.n"] = 4 }, by = "size" }):report())
  lu.assertEquals(select(2, page:gsub("<figure ", "")), 1)
  lu.assertEquals(tonumber(browser.visit(page, 'return page.column("speedup")')[1]), 4)
end

return T
