-- The differences from 12nm.lua, which says what each entry means. Tags: docs/estimates.md.
return {
  base = "12nm_gddr6",
  description = "TSMC 28 nm with GDDR5, as in K80 and M60",
  scale = {
    logic = 28.9 / 15.3, -- [KM]
    sram = 28.9 / 15.3, -- estimate: as logic
    logic_energy = 2 / 1.5, -- estimate: between 12 nm and [JO]'s 45 nm
    sram_energy = 1.2, -- estimate
    wire_energy = 1.2, -- estimate
  },
  ["voltage.per_ghz"] = 0.65 / 1.1, -- estimate: 1 V at 1.1 GHz
  ["energy.chip.clock"] = 35, -- estimate: 5nm.lua's, by density and logic_energy
  ["energy.dram.byte"] = 8 * 10, -- estimate
  ["energy.dram.static"] = 0.1, -- estimate
}
