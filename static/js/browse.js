// The list's search form.
const form = document.getElementById("search");

// Leave empty fields out of the address, and give times a zone, so that a link means the same to every reader.
form?.addEventListener("formdata", ({ formData }) => {
  if (formData.get("start") || formData.get("end")) formData.delete("period");
  for (const [name, value] of [...formData]) {
    if (!value) formData.delete(name);
    else if (name === "start" || name === "end") formData.set(name, new Date(value).toISOString());
  }
});

// Back brings the page as it was left, with the next filter still typed above this filter's rows.
addEventListener("pageshow", ({ persisted }) => persisted && form?.reset());
