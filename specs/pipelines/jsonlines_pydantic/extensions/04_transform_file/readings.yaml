transform:
  rename: {probeId: number}
  convert: {day: "date:%d/%m/%Y", depth: integer}
  defaults: {site: north}
  add: {probe: "${site}-${number}"}
jsonata:
  expression: '{"probe": probe, "day": day, "depth_cm": depth}'
custom_function:
  callable: models.unless_retired
  kwargs: {retired: [north-9]}
