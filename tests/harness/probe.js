// What a test can do to a page: look, point, click and type. browser.py appends it to the page.
const problems = [];
addEventListener("error", (event) => problems.push(event.error?.stack ?? event.message));
addEventListener("securitypolicyviolation", (event) => problems.push(`loads ${event.blockedURI}`));

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const texts = (selector, within) => all(selector, within).map((element) => element.textContent);
const withText = (selector, text) => all(selector).find((e) => e.textContent.startsWith(text));
const rowsOf = (table) => all("tbody tr", table).map((row) => texts("td", row));
const colorOf = (element) => getComputedStyle(element).backgroundColor.match(/\d+/g).map(Number);

// Places are fractions of the element's width and height.
function mouse(type, element, x = 0.5, y = 0.5) {
  const box = element.getBoundingClientRect();
  const [clientX, clientY] = [box.left + x * box.width, box.top + y * box.height];
  element.dispatchEvent(new MouseEvent(type, { bubbles: true, clientX, clientY }));
}

function hover(...place) {
  mouse("mousemove", ...place);
  return document.querySelector(".tip").textContent;
}

function pixel(canvas, x, y) {
  const data = canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data;
  return [...data.slice(0, 3)];
}

function enter(element, value) {
  element.value = value;
  element.dispatchEvent(new Event(element.tagName === "SELECT" ? "change" : "input"));
}

function answer(question) {
  addEventListener("load", () => {
    let value = null;
    try {
      value = question();
    } catch (error) {
      problems.push(error.stack);
    }
    if (window.injected || all("main script, main img").length) problems.push("a name became markup");
    const result = Object.assign(document.createElement("pre"), { id: "answer" });
    result.textContent = JSON.stringify({ value, problems });
    document.body.replaceChildren(result);
  });
}
