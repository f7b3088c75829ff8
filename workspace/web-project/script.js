document.getElementById("year").textContent = new Date().getYear();

document.getElementById("contact-form").addEventListener("submit", (event) => {
  event.preventDefault();
});
