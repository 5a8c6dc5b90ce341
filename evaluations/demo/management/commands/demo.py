from typing import Any

from django.core.management.base import BaseCommand

from evaluations.demo.story import create_demo


class Command(BaseCommand):
    help = "Add a project of synthetic traces and evaluators, unless it is there already."

    def handle(self, **options: Any) -> None:
        if project := create_demo():
            self.stdout.write(f"Added the project “{project}”.")
