from django.urls import path

from evaluations.authoring import views

app_name = "authoring"

urlpatterns = [
    path("evaluators/new/describe/", views.describe, name="describe"),
    path("evaluators/new/via-code/", views.via_code, name="via_code"),
    path("evaluators/new/via-skills/", views.via_skills, name="via_skills"),
    path("evaluators/new/SKILL.md", views.skill, name="skill"),
]
