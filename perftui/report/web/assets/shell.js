// The frame around the views: the navigation, the search, and drawing whatever the address names.

const views = [];
const main = document.querySelector("main"),
  searchBox = document.getElementById("search");

/**
 * Add a view. It is an object with these members:
 *   id, title, order         Its name in the address, its name in the navigation, and its position there.
 *   draw(project, section)   Return its elements, or a promise of them. See branches.js for `project`.
 *   searches                 What its search box filters, such as "benchmarks". Optional.
 *   isShown()                Return whether the navigation lists it. Optional.
 *   isSection                If true, it needs a section of the data under its id, which `draw` gets.
 *   findingLink(finding)     Return a link to add to a finding, or false. Optional.
 */
function addView(view) {
  views.push(view);
  views.sort((a, b) => a.order - b.order);
}

const shownViews = () =>
  views.filter((view) =>
    view.isSection ? Object.hasOwn(site.sections, view.id) : (view.isShown?.() ?? true),
  );
const currentView = () => shownViews().find((view) => view.id === route().view);
/** Return the view that a search filters: the current one if it can, or else the first that suits. */
const searchingView = () =>
  [
    currentView(),
    ...["benchmarks", "findings"].map((id) => shownViews().find((view) => view.id === id)),
  ].find((view) => view?.searches);

async function contentOf(view, project) {
  if (!site.projects.length) {
    return card(
      empty(
        "No results yet",
        h("code", "perftui run"),
        ", ",
        h("code", "collect"),
        " and ",
        h("code", "import"),
        ` add to the history. Run one of them, and ${site.isLive ? "its results appear here" : "publish again"}.`,
      ),
    );
  }
  if (project && (!project.branch || (hasBranches(project) && !project.configurations.length))) {
    const title = project.branch ? `${project.branch} has no results yet` : "There is no such branch",
      href = linkTo("findings", { branch: project.opening });
    const why =
      !project.branch && "A branch is not listed once all its measured commits are on the main line. ";
    return card(empty(title, why, h("a", { href }, `Go to ${project.opening}`)));
  }
  if (!view || !project) {
    const href = project ? linkTo("findings") : "#/findings";
    return card(
      empty(`There is no such ${project ? "page" : "project"}`, h("a", { href }, "Go to the first page")),
    );
  }
  try {
    const notice = await updateTrackInAddress(project);
    const sections = view.isSection && (await load(site.sections[view.id]));
    return [forkNote(project), notice, await view.draw(project, sections)];
  } catch (error) {
    if (!(error instanceof NotFound)) throw error;
    const link = h("a", { href: linkTo(view.id) }, `See what ${view.title} has`);
    return card(empty(`There is no such ${error.message}`, link));
  }
}

function drawFrame(view, project) {
  const names = site.projects.map((each) => each.name);
  const onchange = ({ target }) =>
    location.assign(address(route().view, { project: names[target.selectedIndex] }));
  // An address that names an unknown project or branch must not pass it on.
  const viewLink = (id) => (project?.branch ? linkTo(id) : address(id, { project: project?.name }));
  document.querySelector(".brand").href = viewLink("findings");
  fill(
    document.getElementById("project"),
    names.length > 1
      ? h(
          "select",
          { onchange, "aria-label": "Project", "data-keep": "project" },
          names.map((name) => h("option", { selected: name === project?.name }, name)),
          !project && h("option", { selected: true, disabled: true }, "Choose a project"),
        )
      : site.title,
  );
  fill(document.getElementById("branch"), project && branchPicker(project));
  fill(
    document.querySelector("nav"),
    shownViews().map((each) =>
      h(
        "a",
        { href: viewLink(each.id), "aria-current": each === view && "page", "data-keep": `view ${each.id}` },
        each.title,
      ),
    ),
  );
  searchBox.placeholder = searchBox.ariaLabel = `Search ${searchingView().searches}`;
  if (searchBox.value !== (param("q") ?? "")) searchBox.value = param("q") ?? "";
  document.title = [
    param("benchmark") ?? view?.title,
    !project?.isMain && project?.branch,
    names.length > 1 ? project?.name : site.title,
  ]
    .filter(Boolean)
    .join(" · ");
}

/**
 * Draw the view that the address names. A later call supersedes one that is still loading.
 * With `isUpdate`, the view is the one on the screen, and it is not dimmed meanwhile.
 */
async function draw(isUpdate = false) {
  const drawing = ++drawings,
    view = currentView();
  let project;
  const show = (content) =>
    keepingPlace(() => {
      const pointedAt = isUpdate && [...main.querySelectorAll(".chart")].map((each) => each.pointedAt());
      drawFrame(view, project);
      fill(main, content);
      main.querySelectorAll(".chart").forEach((element, at) => element.draw(pointedAt?.[at]));
    });
  if (!isUpdate) main.ariaBusy = "true";
  try {
    project = await projectOfAddress();
    const content = await contentOf(view, project);
    if (drawing !== drawings) return;
    show(content);
  } catch (error) {
    // The server removes the data files of results that it has replaced.
    if (drawing === drawings && site.isLive && (await takeNewResults())) return draw(isUpdate);
    if (drawing !== drawings) return;
    console.error(error);
    show(card(empty("This page can't be shown", error.message)));
  }
  main.ariaBusy = "false";
}

function search() {
  const q = searchBox.value || null,
    view = searchingView().id;
  const narrowed = { q, page: null, at: null, ...NO_TRACK };
  if (view === "runs") narrowed.run = null;
  const target = view === route().view ? linkHere(narrowed) : linkTo(view, { q });
  // A search adds one entry to the browser's history, not one for each letter.
  if (param("q") === null) history.pushState(null, "", target);
  else history.replaceState(history.state, "", target);
  draw();
}

function start() {
  startTheme(() => draw(true));
  startKeepingPlace();
  searchBox.oninput = search;
  addEventListener("popstate", () => draw());
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target === searchBox) return;
    event.preventDefault();
    searchBox.focus();
    searchBox.select();
  });
  fill(document.querySelector("footer"), `Made by perftui ${site.release}.`);
  draw();
  if (site.isLive) followResults(() => draw(true));
}
