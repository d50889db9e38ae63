// The case dialog: shows the alignment, and navigates between errors.

const CHARACTER_WIDTH_PIXELS = 8.6;
const viewer = { testCase: null, run: null, columns: [], current: -1 };

const createCaseName = (testCase) => [
  createElement("bdi", {}, testCase.category),
  " / ",
  createElement("bdi", {}, testCase.id),
];

// `edit` is the error of `run` to select initially.
function openCase(testCase, run = view.model, edit = null) {
  Object.assign(viewer, { testCase, run, current: -1 });
  const otherRun = run === view.model ? view.comparisonRun : view.model;
  viewer.runs = run === view.comparisonRun ? [run, otherRun] : [view.comparisonRun, run];
  $("viewer-title").replaceChildren(...createCaseName(testCase));
  $("case-details").replaceChildren(
    ...viewer.runs.filter(Boolean).map((visibleRun) => createRunDetails(visibleRun, testCase)),
  );
  if (!$("viewer").open) $("viewer").showModal();
  $("viewer").scrollTop = 0;
  $("next-case").disabled = !getNextCase(testCase);
  loadAudio(testCase);
  drawAlignment();
  const isMatch = (cell) => cell.edit?.position === edit.position && cell.edit.hypothesis === edit.hypothesis;
  if (edit) selectColumn(viewer.columns.findIndex((column) => column.cells.some(isMatch)));
}

function createRunDetails(run, testCase) {
  const output = run.outputs[testCase.index];
  const summary =
    output.status === "scored"
      ? `WER ${formatPercent(output.wer)}, ${formatCount(output.errors, "error")} in ${formatCount(output.words, "word")}.`
      : `${output.status}. ${output.problem ?? ""}`;
  const findings = output.findings.map((finding) =>
    createElement(
      "li",
      {},
      createElement("b", { className: "fail" }, finding.kind.replace("_", " ")),
      ": ",
      createTranscriptNode(((finding.kind === "taboo" && finding.context) || finding.text).slice(0, 300)),
      finding.confidence != null && ` (confidence ${formatPercent(finding.confidence)})`,
      finding.time != null && [
        " at ",
        createLinkButton(() => playCase(testCase, finding.time), formatTime(finding.time)),
      ],
    ),
  );
  const causes = output.causes.length > 0 && ` Likely causes: ${output.causes.join(", ")}.`;
  return createElement(
    "li",
    {},
    createElement("b", {}, run.title),
    ": ",
    summary,
    causes,
    createElement("ul", {}, findings),
  );
}

function drawAlignment() {
  const { testCase } = viewer;
  const runs = listComparableRuns(testCase, viewer.runs);
  const container = $("alignment");
  viewer.outputs = runs.map((run) => run.outputs[testCase.index]);
  viewer.columns = runs.length ? buildColumns(testCase, viewer.outputs) : [];
  const labels = ["reference", ...runs.map((run) => (run.role === "baseline" ? "baseline" : run.title))];
  const labelWidth = container.clientWidth < 600 ? 64 : 110;
  const maxLineWidth = Math.floor((container.clientWidth - labelWidth) / CHARACTER_WIDTH_PIXELS) - 2;
  container.style.setProperty("--label-width", `${labelWidth}px`);
  container.lang = testCase.language ?? "";
  container.dir = isRightToLeft(testCase.reference) ? "rtl" : "ltr";
  const lines =
    $("raw").checked || !runs.length
      ? renderRawLines(testCase, viewer.outputs, viewer.columns, labels, maxLineWidth)
      : renderNormalizedLines(viewer.columns, labels, maxLineWidth);
  container.replaceChildren(createElement("div", {}, lines));
  viewer.columns.forEach(({ cells }, index) => {
    for (const { node, edit } of cells)
      if (edit)
        node.onclick = () => {
          selectColumn(index);
          playCurrentError();
        };
  });
  $("only-new").parentElement.hidden = $("comparison-legend").hidden = runs.length < 2;
  if (runs.length < 2) $("only-new").checked = false;
  selectColumn(viewer.current);
}

// The first column index of each span of consecutive errors in the last run.
function listErrorSpans() {
  const isError = (column) =>
    column?.cells.at(-1).className.includes($("only-new").checked ? "new" : "error");
  return viewer.columns.flatMap((column, index) =>
    isError(column) && !isError(viewer.columns[index - 1]) ? [index] : [],
  );
}

function getCurrentError() {
  const cells = viewer.columns[viewer.current]?.cells ?? [];
  const runIndex = cells.findLastIndex((cell) => cell.edit);
  return runIndex < 0
    ? null
    : {
        ...cells[runIndex],
        time: getEditTime(viewer.testCase, viewer.outputs[runIndex], cells[runIndex].edit),
      };
}

function selectColumn(index) {
  viewer.current = index;
  document.querySelector(".current")?.classList.remove("current");
  const error = getCurrentError();
  error?.node.classList.add("current");
  error?.node.scrollIntoView({ block: "center" });
  const spanStarts = listErrorSpans();
  const spanNumber = spanStarts.findLastIndex((spanStart) => spanStart <= index) + 1;
  const timeText = error?.time != null ? `, at ${formatTime(error.time)}` : "";
  $("error-count").textContent =
    `${spanNumber ? `${spanNumber} of ` : ""}${formatCount(spanStarts.length, "error span")}${timeText}`;
  $("previous-error").disabled = $("next-error").disabled = !spanStarts.length;
  $("play-error").hidden = $("player").hidden || error?.time == null;
  showSourceLink(viewer.testCase, error?.time);
}

function selectAdjacentError(isForward) {
  const spanStarts = listErrorSpans();
  if (!spanStarts.length) return;
  selectColumn(
    isForward
      ? (spanStarts.find((spanStart) => spanStart > viewer.current) ?? spanStarts[0])
      : (spanStarts.findLast((spanStart) => spanStart < viewer.current) ?? spanStarts.at(-1)),
  );
}

const playCurrentError = () => playCase(viewer.testCase, getCurrentError()?.time);

function setUpViewer() {
  $("close").onclick = () => $("viewer").close();
  $("viewer").onclose = () => $("player").pause();
  $("next-error").onclick = () => selectAdjacentError(true);
  $("previous-error").onclick = () => selectAdjacentError(false);
  $("play-error").onclick = playCurrentError;
  $("next-case").onclick = () => openCase(getNextCase(viewer.testCase));
  $("raw").onchange = drawAlignment;
  $("only-new").onchange = () => selectColumn(-1);
  addEventListener("keydown", (event) => {
    if (!$("viewer").open || event.ctrlKey || event.metaKey || event.altKey) return;
    ({ n: () => selectAdjacentError(true), p: () => selectAdjacentError(false), l: playCurrentError })[
      event.key
    ]?.();
  });
}
