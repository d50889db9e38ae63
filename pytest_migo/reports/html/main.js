// Entry point. Updates every section when the selected plan or runs change.

function selectPlan(index, modelIndex = 0) {
  $("plan").value = index;
  const { runs, taboo } = (view.plan = view.plans[index]);
  setTabooWords(taboo);
  setOptions(
    $("model"),
    runs.map((run, runIndex) => [runIndex, run.title]),
    modelIndex,
  );
  selectModel();
}

function selectModel() {
  const { runs } = view.plan;
  view.model = runs[$("model").value];
  const otherOptions = runs
    .map((run, runIndex) => [runIndex, run.title])
    .filter(([runIndex]) => runs[runIndex] !== view.model);
  const baselineOption = otherOptions.find(([runIndex]) => runs[runIndex].role === "baseline");
  setOptions($("comparison"), [...otherOptions, ["", "none"]], baselineOption?.[0]);
  selectComparisonRun();
}

function selectComparisonRun() {
  view.comparisonRun = view.plan.runs[$("comparison").value] ?? null;
  resetFilters();
  updateCaseTable();
  showFrequentErrors();
  resetBlindTest();
  showCharts();
}

function showGateCases([plan, model, category, metric]) {
  const index = view.plans.findIndex(({ name }) => name === plan);
  if (index < 0) return;
  selectPlan(
    index,
    Math.max(
      view.plans[index].runs.findIndex((run) => run.model === model),
      0,
    ),
  );
  $("category").value = category ?? "";
  $("regressed").checked = metric === "regression";
  caseTable.sort =
    {
      regression: caseTable.sort,
      case_wer: "WER",
      median_wer: "WER",
      taboo: "findings",
      hallucinations: "findings",
    }[metric] ?? "errors";
  updateCaseTable();
  $("cases").scrollIntoView();
  $("case-table").querySelector("tbody button")?.focus({ preventScroll: true });
}

view.plans = await loadPlans();
if (view.plans.length) {
  document.body.classList.add("ready");
  for (const setUp of [setUpAudio, setUpViewer, setUpCases, setUpBlindTest]) setUp();
  setOptions(
    $("plan"),
    view.plans.map((plan, index) => [index, plan.name]),
  );
  $("plan").onchange = () => selectPlan($("plan").value);
  $("model").onchange = selectModel;
  $("comparison").onchange = selectComparisonRun;
  for (const button of document.querySelectorAll("[data-gate]")) {
    button.onclick = () => showGateCases(JSON.parse(button.dataset.gate));
  }
  matchMedia("(prefers-color-scheme: dark)").onchange = showCharts;
  selectPlan(0);
}
