// The case table: filtering, sorting and pagination.

const PAGE_SIZE = 15;
const caseTable = { rows: [], page: 0, sort: null, descending: true };
const getOutput = (testCase) => view.model.outputs[testCase.index];
const getNextCase = (testCase) => caseTable.rows[caseTable.rows.indexOf(testCase) + 1];

function listFindingKinds(testCase) {
  const output = getOutput(testCase);
  return output.status === "scored"
    ? [...new Set(output.findings.map((finding) => finding.kind))]
    : [output.status];
}

function createDeltaCell(testCase) {
  const errorDelta = getErrorDelta(testCase);
  if (!errorDelta) return errorDelta === 0 ? "0" : "–";
  return createElement(
    "span",
    { className: errorDelta > 0 ? "fail" : "improved" },
    `${errorDelta > 0 ? "+" : "−"}${Math.abs(errorDelta)}`,
  );
}

function buildCaseColumns() {
  const createWerGetter = (run) => (testCase) => run.outputs[testCase.index].wer;
  // Cases that could not be scored sort first, because they fail their gates.
  const sortUnscoredFirst = (getKey) => (testCase) =>
    getOutput(testCase).status === "error" ? Infinity : getKey(testCase);
  const { model, comparisonRun, plan } = view;
  return [
    {
      name: "case",
      getSortKey: (testCase) => testCase.id,
      renderCell: (testCase) => createLinkButton(() => openCase(testCase), createNameNode(testCase.id)),
    },
    {
      name: "category",
      getSortKey: (testCase) => testCase.category,
      renderCell: (testCase) => createNameNode(testCase.category),
    },
    comparisonRun && {
      name: "change",
      getSortKey: sortUnscoredFirst(getErrorDelta),
      renderCell: createDeltaCell,
    },
    {
      name: "WER",
      getSortKey: createWerGetter(model),
      renderCell: (testCase) => formatPercent(createWerGetter(model)(testCase)),
    },
    comparisonRun && {
      name: comparisonRun.role === "baseline" ? "baseline" : "other model",
      getSortKey: createWerGetter(comparisonRun),
      renderCell: (testCase) => formatPercent(createWerGetter(comparisonRun)(testCase)),
    },
    {
      name: "errors",
      getSortKey: sortUnscoredFirst((testCase) => getOutput(testCase).errors),
      renderCell: (testCase) => getOutput(testCase).errors,
    },
    plan.cases.some((testCase) => testCase.speaker) && {
      name: "speaker",
      getSortKey: (testCase) => testCase.speaker ?? "",
      renderCell: (testCase) => createNameNode(testCase.speaker ?? ""),
    },
    {
      name: "findings",
      getSortKey: (testCase) => listFindingKinds(testCase).join(", ").replaceAll("_", " "),
    },
    ...plan.extraColumns.map((name, index) => ({
      name,
      getSortKey: (testCase) => getOutput(testCase).cells[index]?.[0],
      renderCell: (testCase) => getOutput(testCase).cells[index]?.[1] ?? "",
    })),
    {
      name: "reference",
      className: "words",
      getSortKey: (testCase) => testCase.reference,
      renderCell: (testCase) => createTranscriptNode(testCase.reference.slice(0, 200)),
    },
  ].filter(Boolean);
}

function resetFilters() {
  const buildOptions = (values) => [
    ["", "all"],
    ...[...new Set(values)].filter(Boolean).map((value) => [value, value]),
  ];
  const { cases } = view.plan;
  setOptions($("category"), buildOptions(cases.map((testCase) => testCase.category)));
  setOptions($("speaker"), buildOptions(cases.map((testCase) => testCase.speaker).sort()));
  setOptions($("finding"), buildOptions(cases.flatMap(listFindingKinds).sort()));
  $("regressed").parentElement.hidden = !view.comparisonRun;
  $("regressed").checked = false;
  $("search").value = "";
  Object.assign(caseTable, { sort: view.comparisonRun ? "change" : "errors", descending: true });
}

function updateCaseTable() {
  const [category, speaker, finding] = ["category", "speaker", "finding"].map((id) => $(id).value);
  const search = $("search").value.trim().toLowerCase();
  const listSearchTexts = (testCase) => [
    testCase.id,
    testCase.reference,
    getOutput(testCase).text,
    view.comparisonRun?.outputs[testCase.index].text ?? "",
  ];
  const rows = view.plan.cases.filter(
    (testCase) =>
      (!category || testCase.category === category) &&
      (!speaker || testCase.speaker === speaker) &&
      (!finding || listFindingKinds(testCase).includes(finding)) &&
      (!$("regressed").checked || getErrorDelta(testCase) > 0) &&
      (!search || listSearchTexts(testCase).some((text) => text.toLowerCase().includes(search))),
  );
  const { getSortKey } = buildCaseColumns().find((column) => column.name === caseTable.sort);
  const sign = caseTable.descending ? -1 : 1;
  const keyedRows = rows.map((testCase) => [getSortKey(testCase) ?? -Infinity, testCase]);
  keyedRows.sort(([a], [b]) => sign * (a < b ? -1 : a > b ? 1 : 0));
  caseTable.rows = keyedRows.map(([, testCase]) => testCase);
  showPage(0);
}

function sortByColumn(name) {
  const isText = ["case", "category", "speaker", "reference"].includes(name);
  Object.assign(caseTable, {
    sort: name,
    descending: caseTable.sort === name ? !caseTable.descending : !isText,
  });
  updateCaseTable();
  $("case-table").querySelector("[aria-sort] button").focus();
}

function showPage(page) {
  caseTable.page = page;
  const columns = buildCaseColumns();
  const order = caseTable.descending ? "descending" : "ascending";
  $("case-table").tHead.replaceChildren(
    createElement(
      "tr",
      {},
      columns.map(({ name }) =>
        createElement(
          "th",
          { scope: "col", ariaSort: name === caseTable.sort ? order : null },
          createLinkButton(() => sortByColumn(name), name),
        ),
      ),
    ),
  );
  const firstIndex = page * PAGE_SIZE;
  const rows = caseTable.rows.slice(firstIndex, firstIndex + PAGE_SIZE);
  $("case-table").tBodies[0].replaceChildren(
    ...rows.map((testCase) =>
      createElement(
        "tr",
        {},
        columns.map((column) =>
          createElement(
            "td",
            { className: column.className ?? "" },
            (column.renderCell ?? column.getSortKey)(testCase),
          ),
        ),
      ),
    ),
  );
  $("case-count").textContent =
    `${rows.length ? `${firstIndex + 1}–${firstIndex + rows.length} of ` : ""}${formatCount(caseTable.rows.length, "case")}`;
  $("previous-page").disabled = !page;
  $("next-page").disabled = firstIndex + PAGE_SIZE >= caseTable.rows.length;
}

function setUpCases() {
  for (const id of ["search", "category", "speaker", "finding", "regressed"]) $(id).oninput = updateCaseTable;
  $("previous-page").onclick = () => showPage(caseTable.page - 1);
  $("next-page").onclick = () => showPage(caseTable.page + 1);
}
